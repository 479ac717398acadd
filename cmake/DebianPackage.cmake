# `cpack`, run in the build folder, packs the install as a .deb under /usr.

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runtime for ONNX and TensorFlow models")
set(CPACK_PACKAGE_DESCRIPTION
    "opdock runs and differentiates models, and single ops by name. This package has the
command, the C and C++ libraries, the built-in plugins and the headers for writing others.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The opdock project")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# dpkg-shlibdeps finds the libraries that are linked. Those named here are opened at run time.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, libclblast1, cmake, g++, make")

include(CPack)
