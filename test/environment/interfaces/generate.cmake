# Generates every definition of the including package, which lists its dependencies in `uses`.
foreach(package ament_cmake rosidl_default_generators ${uses})
  find_package(${package} REQUIRED)
endforeach()
file(GLOB definitions RELATIVE ${PROJECT_SOURCE_DIR} msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES ${uses})
ament_package()
