origin: simulated here
title: Ductility and hysteretic energy of elastoplastic oscillators.
credit: Mexico City lake-zone records by CIRES and the Instituto de Ingeniería, UNAM, via cruizc-ii/vulkan.
notes:
- Elastic-perfectly-plastic, with 5% damping. Intensity is INp (T_N = 2·T1, α = 0.4).
- 'Inputs are a Halton sample, even in their logarithms, which favours the low ductilities of design: 65% of rows
  have a mean ductility of 8 or less.'
- Energy is ∫f du less the stored f²/2k, over Fy·uy. Ductility is below 1 while elastic.
- 30 horizontal components.
features:
- period_s
- cy
- intensity_g
targets:
- ductility_mean
- ductility_median
- ductility_std
- energy_mean
- energy_median
- energy_std
inputs:
  period_s: Natural period of the oscillator
  cy: Yield strength over weight
  intensity_g: INp at that period, to which the records are scaled
holds_for: lake-zone motions (for other sites use drift_spectrum)
sha256: 6705f6932faa7f7d9f7ff67c17fc3438d0d8610a87ca51670b5f5d16f148daa7
