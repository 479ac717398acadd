// Resampling of images, and the ops of object detection.
#include "definitions.hpp"

OPDOCK_PLUGIN("ops_image", "0.1.0", registry) {
  opdock::ops::define_resize(registry);
  opdock::ops::define_grid_sample(registry);
  opdock::ops::define_roi_align(registry);
  opdock::ops::define_roi_max_pool(registry);
  opdock::ops::define_non_max_suppression(registry);
  opdock::ops::define_deformable_convolution(registry);
  opdock::ops::define_pool_indices(registry);
}
