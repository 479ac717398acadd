// Table lookups. The target's ByteLookup holds as much of a table in registers as it can.

void look_up(const ByteRows& shared, const ByteTable& table) {
  const ByteRows job = shared;
  const ByteLookup lookup(table);
  for (Index row = 0; row < job.rows; ++row) {
    const std::uint8_t* from = job.input + (row * job.input_stride);
    std::uint8_t* to = job.output + (row * job.output_stride);
    for (Index done = 0; done < job.columns; done += vector_bytes) {
      const Index count = job.columns - done;
      store(lookup(load<Bytes>(from + done, count)), to + done, count);
    }
  }
}
