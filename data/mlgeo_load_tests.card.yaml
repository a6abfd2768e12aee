origin: measured
title: Davisson capacity of driven piles, from static compression tests with an SPT blow count.
credit: Compiled by N. Machairas (MLgeo), apparently from R. E. Olson's database. CC BY-SA 4.0.
notes:
  - The source's units are inferred (ft, in, kip) and converted. Stiffness is the pile's AE/L.
  - Tests that stop short of Davisson's limit are left out, as are six with impossible displacements.
  - Sites are not named. Neighbouring test numbers share them, so a site here is the test number divided by 20.
features: [length_m, diameter_mm, stiffness_kn_mm, spt_n, pile_type, soil]
targets: [capacity_kn]
group: site
row: pile
inputs:
  length_m: Embedded length
  diameter_mm: Outer diameter, or the width of a pile that is not round
  stiffness_kn_mm: Axial stiffness AE/L of the pile itself
  spt_n: Mean SPT blow count along the shaft, not that at the toe. The source's name for it, avg_cnval, suggests
    counts corrected for overburden
  pile_type: Material and make of the driven pile
  soil: The predominant soil along the shaft; mixed is sand and clay
