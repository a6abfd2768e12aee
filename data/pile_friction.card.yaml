origin: stand-in
title: 130 made-up piles with the ranges and correlations of Huat et al. 2021.
credit: Follows Tables 3 and 4 of Huat et al. 2021, whose site data are not public.
caution: These are not real piles. The table only exercises the procedure, and no accuracy is claimed from it.
notes:
  - Drawn from a Gaussian copula by geonets/data/stand_ins.py. The hammer weight is constant, as in the paper.
features: [length_m, drop_height_m, diameter_mm, hammer_kg, spt_n]
targets: [shaft_friction_kn]
row: pile
inputs:
  length_m: Embedded length
  drop_height_m: Drop of the hammer in the high-strain dynamic test
  diameter_mm: Outer diameter of the spun pile
  hammer_kg: Mass of that hammer
  spt_n: Mean SPT blow count over the pile's length, from the nearest borehole
