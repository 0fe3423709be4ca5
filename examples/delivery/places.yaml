# On the built-in robot's map.
places:
  charger: 0;0;0
  ward_charger: 7;1.5;0
  lab: 2;-1
  pharmacy: 0;2.5
  before_door: 4.2;1.3
  behind_door: 6;1.35
  ward_a: 6.5;2.5
  ward_b: 7;0.5

routes:
  patrol: [lab, before_door, pharmacy]
