origin: simulated here
title: Peak interstorey drift of 234 generated frames of 3 to 15 storeys.
credit: Mexico City lake-zone records by CIRES and the Instituto de Ingeniería, UNAM, via cruizc-ii/vulkan.
notes:
- 56,160 analyses, 1,575 collapses (drift over 10%), 0 failures. A level at which any record collapsed keeps its
  counts and has no statistics.
- Each frame has 8 evenly spaced levels up to 3.6 Cy.
- Frames have 2 to 4 bays of 5 to 8 m and storeys of 3 to 4 m, and are sized by the portal method for a base shear
  of 12 to 42% of their weight. Every second one has buckling-restrained braces.
- Planar frames with rigid floors, P-Δ from the floors' weight, and Rayleigh damping on modes 1 and 3.
- Members are elastic between peak-oriented hinges, with strengths from the sections under gravity load. Hinges
  cap and then lose strength (Ibarra's backbone), with no further decay from cycle to cycle. There is no shear failure,
  joint flexibility or gravity moment.
- INp uses T_N = 2·T1 and α = 0.4, on 5% spectra.
- drift_std is the sample deviation over the records, and dispersion that of ln(drift).
- 30 horizontal components.
- Records are resampled to 0.02 s.
features:
- storeys
- height_m
- period_s
- cy
- braced
- intensity_g
targets:
- drift_mean
- drift_median
- drift_std
group: frame
inputs:
  storeys: Number of storeys
  height_m: Height of the roof above the base
  period_s: Fundamental period T1, with cracked sections
  cy: Base shear over weight at the plastic mechanism, under a triangular load
  braced: 1 with buckling-restrained braces, and 0 without
  intensity_g: INp of the ground motion, for that period
collapses: collapses
analyses: records
holds_for: lake-zone motions (for other sites use drift_spectrum)
sha256: 973af692db83f2eb179e283639408292140cb85b3838b9321947588766967112
