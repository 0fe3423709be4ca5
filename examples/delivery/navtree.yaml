# The paths are relative to this directory.
navtree:
  ros__parameters:
    serve: true
    tree_file: delivery.xml
    idle_tree: patrol.xml
    places_file: places.yaml
    nodes_file: [nodes.yaml, leaves.py]
