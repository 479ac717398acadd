// A descriptor of cuDNN's graph API.
#pragma once

#include <algorithm>
#include <cstdint>
#include <opdock/shape.hpp>
#include <span>
#include <vector>

#include "libraries.hpp"

namespace opdock::cuda {

/// Copies share one descriptor, which keeps alive those that were set as its attributes.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    cudnn().cudnnBackendCreateDescriptor(type, &made);
    raw_ = own(made, cudnn().cudnnBackendDestroyDescriptor);
  }

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

  template <class T>
  Descriptor& set_list(Name name, Type type, const T* values, std::size_t count) {
    cudnn().cudnnBackendSetAttribute(raw(), name, type, static_cast<std::int64_t>(count),
                                     static_cast<const void*>(values));
    return *this;
  }
  template <class T>
  Descriptor& set(Name name, Type type, T value) {
    return set_list(name, type, &value, 1);
  }
  Descriptor& set(Name name, const Shape& values) {
    return set_list(name, CUDNN_TYPE_INT64, values.data(), values.size());
  }
  Descriptor& link(Name name, std::span<const Descriptor> parts) {
    for (const Descriptor& part : parts) {
      parts_.push_back(part.raw_);
      parts_.insert(parts_.end(), part.parts_.begin(), part.parts_.end());
    }
    return set_list(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, raw_of(parts).data(), parts.size());
  }
  Descriptor& link(Name name, const Descriptor& part) { return link(name, {&part, 1}); }

  Descriptor& finalize() {
    cudnn().cudnnBackendFinalize(raw());
    return *this;
  }
  /// False if cuDNN cannot do what this describes, which its engines report with many statuses.
  bool finalize_if_supported() {
    const cudnnStatus_t status = cudnn().cudnnBackendFinalize.attempt(raw());
    if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
      check(status, "cudnnBackendFinalize");
    }
    return status == CUDNN_STATUS_SUCCESS;
  }

  /// The first `most` values of an attribute, or all if it has fewer.
  template <class T>
  std::vector<T> get(Name name, Type type, std::size_t most) const {
    std::vector<T> values(most);
    values.resize(read(name, type, values.data(), most));
    return values;
  }
  std::vector<Descriptor> get_linked(Name name, cudnnBackendDescriptorType_t type,
                                     std::size_t most) const {
    std::vector<Descriptor> linked;
    linked.reserve(most);
    for (std::size_t index = 0; index < most; ++index) {
      linked.emplace_back(type);
    }
    const std::size_t count =
        read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<void*>(raw_of(linked).data()), most);
    linked.erase(linked.begin() + static_cast<std::ptrdiff_t>(count), linked.end());
    return linked;
  }

 private:
  static std::vector<cudnnBackendDescriptor_t> raw_of(std::span<const Descriptor> descriptors) {
    std::vector<cudnnBackendDescriptor_t> raws(descriptors.size());
    std::ranges::transform(descriptors, raws.begin(), &Descriptor::raw);
    return raws;
  }

  std::size_t read(Name name, Type type, void* values, std::size_t most) const {
    std::int64_t count = 0;
    cudnn().cudnnBackendGetAttribute(raw(), name, type, static_cast<std::int64_t>(most), &count,
                                     values);
    return std::min(static_cast<std::size_t>(count), most);
  }

  std::vector<Owned<cudnnBackendDescriptor_t>> parts_;
  Owned<cudnnBackendDescriptor_t> raw_;
};

}  // namespace opdock::cuda
