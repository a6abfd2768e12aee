origin: measured
title: Rocking footings in centrifuge and shake-table tests, from the FoRDy database.
credit: >-
  FoRDy (Gavras, Kutter et al., doi:10.13019/3rqyd929, DesignSafe PRJ-3836), reported as Open Data Commons Attribution.
  The 18 columns of its 200 events were model-transcribed from its mastersheet v1.0.0.
caution: It holds few structures, and the values were transcribed by a model. Check any one value against the source.
notes:
  - Running totals of Arias intensity and rotation reproduce the sheet's own cumulative columns.
  - A structure is a test series and a structure's name in it. Its events share one group.
  - Widths, velocities and Arias intensities are put at prototype scale. Rotations lose their sign.
  - The 17 events of the one structure with no contact area ratio are left out. PWRI_S-3-P-1, which reached 0.41 rad and
    has no residual values, probably toppled, and has no target. FoRDy has no column for NED.
  - A structure was shaken several times, so its later events start from soil that earlier ones have changed.
features: [contact_ratio, slenderness, rocking_coefficient, a_max_g, arias_m_s, pgv_cm_s, width_m]
targets: [peak_rotation_rad]
group: structure
inputs:
  contact_ratio: A/Ac, the footing's area over the area that just carries its load
  slenderness: M/(VL), the height of the resultant horizontal force over the footing's width
  rocking_coefficient: Cr, the base shear over the weight at which the footing starts to rock
  a_max_g: Peak acceleration of the motion at the base of the soil
  arias_m_s: Arias intensity of that motion
  pgv_cm_s: Peak velocity of that motion
  width_m: The footing's side along the shaking
