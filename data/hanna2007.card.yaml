origin: computed by its authors
title: 620 SPT tests from the 1999 Kocaeli and Chi-Chi earthquakes.
credit: Hanna, Ural & Saygili 2007, Soil Dynamics and Earthquake Engineering 27. No licence is stated.
caution: >-
  The labels were computed from three triggering criteria, not observed, and the table holds only two earthquakes and
  four values of a_max.
notes:
  - The 74 boreholes are inferred. One starts where depth stops rising, or where water depth or a_max changes.
features: [depth_m, n1_60, fines_pct, water_depth_m, sigma_v_kpa, sigma_v_eff_kpa, a_threshold_g, csr, vs_m_s,
  friction_deg, magnitude, a_max_g]
targets: [liquefied]
group: borehole
inputs:
  depth_m: Depth of the test
  n1_60: (N1)60, the SPT blow count corrected to 60% energy and 1 atm, but not for fines
  fines_pct: Share by mass that passes the 0.075 mm sieve
  water_depth_m: Depth of the water table during the earthquake
  sigma_v_kpa: Total vertical stress at the test
  sigma_v_eff_kpa: Effective vertical stress at the test
  a_threshold_g: Threshold acceleration, below which no pore pressure builds up
  csr: Cyclic stress ratio of the earthquake at the test
  vs_m_s: Shear-wave velocity at the test
  friction_deg: Effective angle of internal friction
  magnitude: Moment magnitude of the earthquake
  a_max_g: Peak horizontal acceleration at the ground surface
