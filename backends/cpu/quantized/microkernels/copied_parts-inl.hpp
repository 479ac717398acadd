// Parts of vectors, for a target that has no loads and stores with a mask of bytes.

[[gnu::always_inline]] inline Bytes load_part(const void* from, Index bytes) {
  std::uint8_t buffer[vector_bytes] = {};
  copy_part(from, bytes, buffer);
  return load<Bytes>(buffer);
}

[[gnu::always_inline]] inline void store_part(Bytes values, void* to, Index bytes) {
  std::uint8_t buffer[vector_bytes];
  std::memcpy(buffer, &values, vector_bytes);
  copy_part(buffer, bytes, to);
}
