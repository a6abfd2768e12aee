origin: measured
title: 59 load tests on driven piles in sand.
credit: Abu Kiefa 1998, Journal of Geotechnical and Geoenvironmental Engineering 124(12). No licence is stated.
features: [shaft_friction_deg, toe_friction_deg, toe_stress_kpa, length_m, area_m2]
targets: [capacity_kn]
group: site
row: pile
inputs:
  shaft_friction_deg: Friction angle of the sand along the shaft, as one value for its whole length
  toe_friction_deg: Friction angle of the sand at the toe
  toe_stress_kpa: Effective vertical stress at the toe
  length_m: Embedded length
  area_m2: Equivalent cross-sectional area of the pile
