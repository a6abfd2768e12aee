origin: computed by its authors
title: Unit skin friction of 65 driven piles in clay.
credit: Table 1 of Li et al. 2024 (doi:10.21203/rs.3.rs-4962091/v1, CC BY 4.0), with inputs from Goh 1995.
caution: >-
  The target is very likely computed by a formula and not measured, so scores on it say nothing about accuracy in the
  field.
notes:
  - A Gaussian process fits the target with almost no noise, which load tests never allow.
  - The paper labels the diameter in m and the target a load capacity. The values are cm, and skin friction in kPa.
features: [length_m, diameter_cm, sigma_v_eff_kpa, su_kpa]
targets: [skin_friction_kpa]
row: pile
inputs:
  length_m: Embedded length
  diameter_cm: Diameter of the pile
  sigma_v_eff_kpa: Mean effective vertical stress along the shaft, not that at the toe
  su_kpa: Undrained shear strength of the clay, as one value for the whole shaft
