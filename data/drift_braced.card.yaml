origin: simulated here
title: Peak interstorey drift of RC9-BRB against INp.
credit: Mexico City lake-zone records by CIRES and the Instituto de Ingeniería, UNAM, via cruizc-ii/vulkan.
notes:
- 'RC9-BRB: T1 0.87 s, T2 0.29 s, Cy 0.45, 68 t a floor. To 1.28 g: 600 analyses, 0 collapses (drift over 10%),
  0 failures, mean dispersion 0.227. Above, for fragility only: 240 analyses, 45 collapses (drift over 10%), 0 failures.'
- Planar frames with rigid floors of equal mass, P-Δ from that mass, and Rayleigh damping on modes 1 and 3.
- Members are elastic between peak-oriented hinges, with strengths from the sections under gravity load. There is
  no strength decay, shear failure, joint flexibility or gravity moment.
- INp uses T_N = 2·T1 and α = 0.4, on 5% spectra. drift_std is the sample standard deviation over the records, and
  dispersion that of ln(drift).
- 30 horizontal components.
- 'Sizes, period and Cy are printed in Payán-Serrano et al. 2024. Assumed: "BRB 36" is the core area in cm², one
  diagonal in each outer bay, 1% top and 0.6% bottom steel in beams, and 2% in columns. The floor mass is set to
  give 0.87 s, and the core''s yield stress to give Cy = 0.45.'
features:
- period_s
- intensity_g
targets:
- drift_mean
- drift_median
- drift_std
inputs:
  period_s: Fundamental period T1, with cracked sections
  intensity_g: INp of the ground motion, for that period
holds_for: lake-zone motions (for other sites use drift_spectrum)
sha256: 2d34854cbb035b979ba18ce70311eff6386eb0128900e31c51313e083f924e44
