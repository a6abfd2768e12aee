origin: simulated here
title: Peak interstorey drift of F4, F6, F8, F10 against INp.
credit: Mexico City lake-zone records by CIRES and the Instituto de Ingeniería, UNAM, via cruizc-ii/vulkan.
notes:
- 'F4: T1 0.90 s, T2 0.29 s, Cy 0.38, 40 t a floor. To 0.9 g: 600 analyses, 0 collapses (drift over 10%), 0 failures,
  mean dispersion 0.197. Above, for fragility only: 330 analyses, 216 collapses (drift over 10%), 0 failures.'
- 'F6: T1 1.20 s, T2 0.39 s, Cy 0.35, 46 t a floor. To 0.96 g: 600 analyses, 0 collapses (drift over 10%), 0 failures,
  mean dispersion 0.163. Above, for fragility only: 330 analyses, 164 collapses (drift over 10%), 0 failures.'
- 'F8: T1 1.38 s, T2 0.46 s, Cy 0.30, 113 t a floor. To 0.86 g: 600 analyses, 0 collapses (drift over 10%), 0 failures,
  mean dispersion 0.159. Above, for fragility only: 360 analyses, 229 collapses (drift over 10%), 0 failures.'
- 'F10: T1 1.53 s, T2 0.51 s, Cy 0.30, 123 t a floor. To 0.92 g: 600 analyses, 0 collapses (drift over 10%), 0 failures,
  mean dispersion 0.194. Above, for fragility only: 330 analyses, 164 collapses (drift over 10%), 0 failures.'
- Planar frames with rigid floors of equal mass, P-Δ from that mass, and Rayleigh damping on modes 1 and 3.
- Members are elastic between peak-oriented hinges, with strengths from the sections under gravity load. There is
  no strength decay, shear failure, joint flexibility or gravity moment.
- INp uses T_N = 2·T1 and α = 0.4, on 5% spectra. drift_std is the sample standard deviation over the records, and
  dispersion that of ln(drift).
- 30 horizontal components.
- 'The sections and T1 are printed in Payán-Serrano et al. 2024 (doi:10.3390/ai5030072). Its appendix and records
  were not available, so these are not its numbers. Assumed: three 7 m bays, 3.5 m storeys, 5% damping, f''c 25
  MPa, fy 420 MPa, E 22 GPa, cracked inertias of 0.5 (beams) and 0.7 (columns), 2% hardening, and the floor mass
  that gives T1.'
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
sha256: 7771327c9a954aac0b0969c05c0ab6acf72aa22db0be342061353b01cc661106
