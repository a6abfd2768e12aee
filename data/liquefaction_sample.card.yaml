origin: simulated here
title: 320 made-up SPT tests in 40 boreholes, with outcomes drawn from the probability of Boulanger & Idriss 2014.
caution: It is for trying the commands offline. A model trained on it only imitates that procedure.
notes:
  - Made by geonets/data/stand_ins.py. Velocity and friction angle follow the blow count.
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
