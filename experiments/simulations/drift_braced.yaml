# RC9-BRB of Payán-Serrano et al. 2024, Tables 6 and 7, as one of its braced frames.
kind: frames
frames:
  - name: RC9-BRB
    period_s: 0.87
    softening: false
    braced_bays: [1, 3]
    braces:
      - {storeys: 9, core_area_cm2: 36, yield_mpa: 283.6}
    beams:
      - {storeys: 3, width_cm: 30, depth_cm: 55, top_steel_cm2: 16.5, bottom_steel_cm2: 9.9}
      - {storeys: 3, width_cm: 30, depth_cm: 60, top_steel_cm2: 18, bottom_steel_cm2: 10.8}
      - {storeys: 3, width_cm: 25, depth_cm: 50, top_steel_cm2: 12.5, bottom_steel_cm2: 7.5}
    columns:
      - {storeys: 3, width_cm: 60, depth_cm: 60, steel_cm2: 72}
      - {storeys: 3, width_cm: 45, depth_cm: 45, steel_cm2: 40.5}
      - {storeys: 3, width_cm: 35, depth_cm: 35, steel_cm2: 24.5}
notes:
  - >-
    Sizes, period and Cy are printed in Payán-Serrano et al. 2024. Assumed: "BRB 36" is the core area in cm², one
    diagonal in each outer bay, 1% top and 0.6% bottom steel in beams, and 2% in columns. The floor mass is set to
    give 0.87 s, and the core's yield stress to give Cy = 0.45.
holds_for: lake-zone motions (for other sites use drift_spectrum)
