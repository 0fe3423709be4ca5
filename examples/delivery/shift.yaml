# A scenario for `navtree sim`: three orders, an emergency stop and a crash.
battery: {charge: 40%, lasts: 10min, charges_in: 2min}
servers:
  confirm: {takes: 3s..6s, result: {success: true}}
  door/open: {takes: 1s, result: {success: true}}
messages:
  - {topic: emergency_stop, every: 100ms, until: 60s, message: {data: false}}
  - {topic: emergency_stop, at: 60s, every: 100ms, until: 70s, message: {data: true}}
  - {topic: emergency_stop, at: 70s, every: 100ms, message: {data: false}}
missions:
  - {at: 10s, id: order-1, inputs: {pickup: lab, dropoff: ward_a}}
  - {at: 25s, id: urgent, priority: 10, inputs: {pickup: pharmacy, dropoff: ward_b}}
  - {at: 30s, id: order-2, inputs: {pickup: pharmacy, dropoff: ward_a}}
kills:
  - {at: 85s, restart_after: 3s}
operator:
  - {at: 95s, service: resume}
