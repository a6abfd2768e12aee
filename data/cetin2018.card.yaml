origin: measured
title: 208 SPT case histories with observed outcomes, from 23 earthquakes.
credit: Cetin et al. 2018, Data in Brief 20, doi:10.1016/j.dib.2018.08.043 (reported as CC BY).
caution: Each case is the critical layer of a site, and nearly all are sands less than 15 m deep.
notes:
  - The two marginal cases are left out. Feet and psf are converted, and 27 spellings merged into 23 earthquakes.
features: [depth_m, n1_60, fines_pct, water_depth_m, sigma_v_kpa, sigma_v_eff_kpa, magnitude, a_max_g]
targets: [liquefied]
group: earthquake
inputs:
  depth_m: Depth of the middle of the critical layer, or of one sample in a log
  n1_60: (N1)60, the SPT blow count corrected to 60% energy and 1 atm, but not for fines
  fines_pct: Share by mass that passes the 0.075 mm sieve
  water_depth_m: Depth of the water table during the earthquake
  sigma_v_kpa: Total vertical stress at the test
  sigma_v_eff_kpa: Effective vertical stress at the test
  magnitude: Moment magnitude of the earthquake
  a_max_g: Peak horizontal acceleration at the ground surface
