# The four frames of Payán-Serrano et al. 2024, Tables 2 and 3. Omitted keys use the defaults in docs/settings.md.
kind: frames
measure: inp
frames:
  - name: F4
    period_s: 0.90
    softening: false
    beams:
      - {storeys: 2, width_cm: 25, depth_cm: 55, top_steel_cm2: 12.7, bottom_steel_cm2: 7.6}
      - {storeys: 2, width_cm: 20, depth_cm: 50, top_steel_cm2: 9.5, bottom_steel_cm2: 4.4}
    columns:
      - {storeys: 2, width_cm: 50, depth_cm: 50, steel_cm2: 64.39}
      - {storeys: 2, width_cm: 40, depth_cm: 40, steel_cm2: 45.19}
  - name: F6
    period_s: 1.20
    softening: false
    beams:
      - {storeys: 3, width_cm: 25, depth_cm: 60, top_steel_cm2: 19.1, bottom_steel_cm2: 13.2}
      - {storeys: 3, width_cm: 20, depth_cm: 55, top_steel_cm2: 13.8, bottom_steel_cm2: 7.8}
    columns:
      - {storeys: 3, width_cm: 60, depth_cm: 60, steel_cm2: 95.89}
      - {storeys: 3, width_cm: 50, depth_cm: 50, steel_cm2: 49.12}
  - name: F8
    period_s: 1.38
    softening: false
    beams:
      - {storeys: 3, width_cm: 35, depth_cm: 80, top_steel_cm2: 47.7, bottom_steel_cm2: 38.9}
      - {storeys: 3, width_cm: 35, depth_cm: 70, top_steel_cm2: 39.5, bottom_steel_cm2: 27.2}
      - {storeys: 2, width_cm: 30, depth_cm: 55, top_steel_cm2: 22.6, bottom_steel_cm2: 10}
    columns:
      - {storeys: 3, width_cm: 95, depth_cm: 95, steel_cm2: 190.25}
      - {storeys: 3, width_cm: 85, depth_cm: 85, steel_cm2: 72.25}
      - {storeys: 2, width_cm: 75, depth_cm: 75, steel_cm2: 56.25}
  - name: F10
    period_s: 1.53
    softening: false
    beams:
      - {storeys: 4, width_cm: 35, depth_cm: 90, top_steel_cm2: 56.2, bottom_steel_cm2: 47.9}
      - {storeys: 3, width_cm: 35, depth_cm: 75, top_steel_cm2: 47.3, bottom_steel_cm2: 37.6}
      - {storeys: 3, width_cm: 35, depth_cm: 65, top_steel_cm2: 27.3, bottom_steel_cm2: 15.2}
    columns:
      - {storeys: 4, width_cm: 110, depth_cm: 110, steel_cm2: 242.29}
      - {storeys: 3, width_cm: 100, depth_cm: 100, steel_cm2: 100}
      - {storeys: 3, width_cm: 90, depth_cm: 90, steel_cm2: 81}
notes:
  - >-
    The sections and T1 are printed in Payán-Serrano et al. 2024 (doi:10.3390/ai5030072). Its appendix and records
    were not available, so these are not its numbers. Assumed: three 7 m bays, 3.5 m storeys, 5% damping,
    f'c 25 MPa, fy 420 MPa, E 22 GPa, cracked inertias of 0.5 (beams) and 0.7 (columns), 2% hardening, and the
    floor mass that gives T1.
holds_for: lake-zone motions (for other sites use drift_spectrum)
