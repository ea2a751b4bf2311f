#include "storage/parquet/wire.h"

#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <memory>

#include "base/error.h"

namespace frazil::parquet {

using apache::thrift::transport::TMemoryBuffer;
using Protocol = apache::thrift::protocol::TCompactProtocolT<TMemoryBuffer>;

void serialize(const apache::thrift::TBase& structure, Buffer<char>& out) {
  const auto memory = std::make_shared<TMemoryBuffer>();
  Protocol protocol(memory);
  structure.write(&protocol);
  out.append(memory->getBufferAsString());
}

size_t deserialize(std::string_view bytes, apache::thrift::TBase& structure) {
  const auto size = static_cast<int32_t>(std::min<size_t>(bytes.size(), INT32_MAX));
  // The buffer only observes the bytes, although its constructor is not const.
  auto* start = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  const auto memory = std::make_shared<TMemoryBuffer>(start, size);
  // No string or list can be longer than the input, so damage cannot ask for much memory.
  Protocol protocol(memory, size, size);
  try {
    structure.read(&protocol);
  } catch (const apache::thrift::TException& error) {
    fail(ErrorKind::invalid_data, "{}", error.what());
  }
  return size - memory->available_read();
}

}  // namespace frazil::parquet
