#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <memory>
#include <opdock/arrays.hpp>
#include <opdock/importing/failed_download.hpp>
#include <opdock/limits.hpp>
#include <span>

#include "files/error_context.hpp"
#include "npy.hpp"
#include "npy_header.hpp"
#include "text/utf8.hpp"

namespace opdock::toolkit {
namespace {

static_assert(std::endian::native == std::endian::little);

struct ElementFormat {
  DType dtype = DType::unknown;
  std::int64_t size = 0;       ///< in bytes
  std::int64_t unit_size = 0;  ///< of the parts that byte order applies to
};

/// Returns how many bytes arrived.
std::size_t fill(const ByteSource& source, char* buffer, std::size_t size) {
  std::size_t filled = 0;
  for (std::size_t count = 1; count > 0 && filled < size; filled += count) {
    count = source(buffer + filled, size - filled);
  }
  return filled;
}

std::string read_up_to(const ByteSource& source, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(fill(source, bytes.data(), count));
  return bytes;
}

void read_magic(const ByteSource& source) {
  const std::string start = read_up_to(source, npy_magic.size());
  if (start != npy_magic) {
    const std::string_view download =
        importing::describe_failed_download(start + read_up_to(source, importing::sniff_size));
    fail("it is not in NumPy's .npy format", download.empty() ? "" : ", but is ", download);
  }
}

NpyHeader read_header(const ByteSource& source) {
  const auto read = [&](std::size_t count) {
    std::string bytes = read_up_to(source, count);
    require(bytes.size() == count, "it is truncated within its header");
    return bytes;
  };
  read_magic(source);
  const int version = static_cast<unsigned char>(read(2).front());
  require(version >= 1 && version <= 3, ErrorCode::unsupported, ".npy format version ", version,
          " is not supported");
  const std::string size_bytes = read(version == 1 ? 2 : 4);
  std::uint32_t size = 0;
  std::memcpy(&size, size_bytes.data(), size_bytes.size());
  constexpr std::uint32_t longest_header = 1U << 20U;
  require(size <= longest_header, "its header is damaged: it would have ", size, " bytes");
  return parse_npy_header(read(size));
}

DType number_dtype(char kind, std::int64_t bits) {
  switch (kind) {
    case 'b':
      return bits == 8 ? DType::boolean : DType::unknown;
    case 'i':
      return dtype_named(message("int", bits));
    case 'u':
      return dtype_named(message("uint", bits));
    case 'f':  // ml_dtypes saves this one narrow float as a float, and the others as raw
      return bits == 8 ? DType::float8_e5m2 : dtype_named(message("float", bits));
    case 'c':
      return dtype_named(message("complex", bits));
    default:
      return DType::unknown;
  }
}

DType raw_dtype(std::int64_t size, DType declared) {
  const bool is_narrow = declared == DType::bfloat16 || size_of(declared) == 1;
  require(is_narrow && static_cast<std::int64_t>(size_of(declared)) == size, "it holds raw ", size,
          "-byte elements, which do not fit the declared dtype (", declared, ")");
  return declared;
}

ElementFormat element_format(const std::string& descr, DType declared) {
  const std::size_t start = descr.find_first_of("<>|=") == 0 ? 1 : 0;
  const char kind = descr[start];
  require(kind != 'O', "it holds pickled Python objects, which are never read: ",
          "save numbers, or strings with astype(str)");
  std::int32_t width = 0;
  const char* end = descr.data() + descr.size();
  const bool parsed =
      kind != '\0' && std::from_chars(descr.data() + start + 1, end, width).ptr == end;
  require(parsed && width > 0, ErrorCode::unsupported, "dtype '", descr, "' is not supported");
  if (kind == 'U' || kind == 'S') {
    const std::int64_t unit_size = kind == 'U' ? 4 : 1;
    return {DType::string, width * unit_size, unit_size};
  }
  const DType dtype =
      kind == 'V' ? raw_dtype(width, declared) : number_dtype(kind, width * std::int64_t{8});
  require(dtype != DType::unknown, ErrorCode::unsupported, "dtype '", descr, "' is not supported");
  return {dtype, width, kind == 'c' ? width / 2 : width};
}

std::span<char> bytes_of(TensorView tensor) { return {tensor.data_as<char>(), tensor.byte_size()}; }

/// The elements as they are stored; strings as bytes. The first piece is read before any
/// allocation, so that a short file whose shape lies is called truncated.
Tensor read_elements(const ByteSource& source, const Shape& shape, const ElementFormat& format) {
  const std::int64_t size = multiply_dims(element_count(shape), format.size);
  const auto require_arrived = [&](std::size_t count, std::size_t wanted) {
    require(count == wanted, "it is truncated: ", format.dtype, shape, " needs ", size,
            " bytes, but there are ", count);
  };
  const std::size_t first_size = std::min<std::int64_t>(size, 1 << 16);
  const std::string first = read_up_to(source, first_size);
  require_arrived(first.size(), first_size);

  Tensor tensor =
      format.dtype == DType::string ? Tensor(DType::uint8, {size}) : Tensor(format.dtype, shape);
  char* rest = std::ranges::copy(first, tensor.data_as<char>()).out;
  require_arrived(first_size + fill(source, rest, size - first_size), size);
  require(read_up_to(source, 1).empty(), "it holds more than the ", size, " bytes of ",
          format.dtype, shape);
  return tensor;
}

void swap_byte_order(std::span<char> bytes, std::int64_t unit_size) {
  for (auto unit = bytes.begin(); unit != bytes.end(); unit += unit_size) {
    std::reverse(unit, unit + unit_size);
  }
}

Tensor to_row_major(TensorView stored, const Shape& shape, std::int64_t element_size) {
  Shape reversed = shape;
  std::reverse(reversed.begin(), reversed.end());
  Shape strides = strides_of(reversed);
  std::reverse(strides.begin(), strides.end());
  check_limit(Limit::memory, 2 * stored.byte_size(), "reordering it");
  Tensor result(stored.dtype(), stored.shape());
  const std::int64_t count = element_count(shape);
  for (std::int64_t position = 0; position < count; ++position) {
    std::memcpy(result.bytes() + (position * element_size),
                stored.bytes() + (offset_of(position, shape, strides) * element_size),
                element_size);
  }
  return result;
}

Tensor decode_strings(std::span<char> bytes, const Shape& shape, const ElementFormat& format) {
  constexpr std::size_t string_overhead = 64;
  check_limit(Limit::memory, (2 * bytes.size()) + (element_count(shape) * string_overhead),
              "decoding its strings");
  Tensor tensor(DType::string, shape);
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    std::string text(bytes.data() + (index * format.size), format.size);
    if (format.unit_size == sizeof(char32_t)) {
      std::u32string code_points(text.size() / sizeof(char32_t), 0);
      std::memcpy(code_points.data(), text.data(), text.size());
      text = encode_utf8(code_points);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    tensor.set_string(index, text);
  }
  return tensor;
}

/// Makes booleans 0 or 1, and extends integers of under 8 bits to their whole byte.
void normalize_bytes(TensorView tensor) {
  const DType dtype = tensor.dtype();
  const std::span bytes(tensor.data_as<std::uint8_t>(), tensor.byte_size());
  if (dtype == DType::boolean) {
    for (std::uint8_t& byte : bytes) {
      byte = byte != 0 ? 1 : 0;
    }
  } else if (bit_width(dtype) < 8) {
    const unsigned mask = (1U << bit_width(dtype)) - 1;
    const unsigned sign = is_signed_integer(dtype) ? 1U << (bit_width(dtype) - 1) : 0;
    for (std::uint8_t& byte : bytes) {
      byte = static_cast<std::uint8_t>(((byte & mask) ^ sign) - sign);
    }
  }
}

}  // namespace

Tensor decode_npy(const ByteSource& source, DType declared) {
  const NpyHeader header = read_header(source);
  const ElementFormat format = element_format(header.descr, declared);
  Tensor tensor = read_elements(source, header.shape, format);
  if (header.descr.front() == '>') {
    swap_byte_order(bytes_of(tensor), format.unit_size);
  }
  if (header.fortran_order && tensor.size() > 0) {
    tensor = to_row_major(tensor, header.shape, format.size);
  }
  if (format.dtype == DType::string) {
    return decode_strings(bytes_of(tensor), header.shape, format);
  }
  normalize_bytes(tensor);
  return tensor;
}

}  // namespace opdock::toolkit

namespace opdock {

Tensor read_npy(const std::filesystem::path& file, DType declared) {
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  return toolkit::with_context(file, [&] {
    const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(file.c_str(), "rb"));
    if (!stream) {
      fail("cannot open: ", std::strerror(errno));
    }
    const auto source = [&](char* buffer, std::size_t capacity) {
      const std::size_t count = std::fread(buffer, 1, capacity, stream.get());
      if (std::ferror(stream.get()) != 0) {
        fail("cannot read: ", std::strerror(errno));
      }
      return count;
    };
    return toolkit::decode_npy(source, declared);
  });
}

}  // namespace opdock
