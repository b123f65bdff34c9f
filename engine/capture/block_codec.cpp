#include "engine/capture/block_codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "engine/capture/records.h"

namespace rdmascope::capture {
namespace {

struct BlockHeader {
  std::uint32_t frames;
  std::uint32_t options;
};
constexpr std::uint32_t kHasFlags = 1;

constexpr std::size_t kHeaderColumns = 5;
constexpr std::size_t kPmaColumns = PmaView::kFields + 1;
constexpr std::size_t kLongestColumnHead = 21;  // Two varints and a width.

// What a reader accepts.
constexpr std::size_t kMaxFrames = 65536;
constexpr std::size_t kMaxCells = std::size_t{1} << 21;
// What this writer makes: the rows of a block stay in the second-level cache while its columns are gathered.
constexpr std::size_t kBlockFrames = 4096;
constexpr std::size_t kBlockValues = 65536;
constexpr std::size_t kTileFrames = 512;
constexpr std::size_t kTileValues = 8192;

void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = take<std::uint8_t>(bytes);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed("a number in it is too long");
}

/// Builds a block's uncompressed bytes: the heads of all columns, then the planes of all columns.
class ColumnWriter {
 public:
  void start(std::size_t frames) {
    differences_.resize(frames - 1);
    heads_.clear();
    planes_.clear();
  }

  void add(auto value_of) {
    const std::size_t count = differences_.size();
    std::uint64_t* const differences = differences_.data();
    const auto first = static_cast<std::uint64_t>(value_of(0));
    std::size_t same = 0;
    while (same < count && static_cast<std::uint64_t>(value_of(same + 1)) == first) ++same;

    std::int64_t least = same == 0 && count != 0 ? std::numeric_limits<std::int64_t>::max() : 0;
    std::int64_t most = -least;
    std::uint64_t previous = first;
    for (std::size_t i = same; i < count; ++i) {
      const auto value = static_cast<std::uint64_t>(value_of(i + 1));
      differences[i] = value - std::exchange(previous, value);
      least = std::min(least, static_cast<std::int64_t>(differences[i]));
      most = std::max(most, static_cast<std::int64_t>(differences[i]));
    }
    const auto step = static_cast<std::uint64_t>(least);
    const std::size_t width = (std::bit_width(static_cast<std::uint64_t>(most) - step) + 7) / 8;
    put_varint(heads_, first);
    put_varint(heads_, step << 1 ^ static_cast<std::uint64_t>(least >> 63));
    heads_ += static_cast<char>(width);
    if (width == 0) return;

    std::fill_n(differences, same, 0);
    planes_.resize(planes_.size() + width * count);
    char* plane = planes_.data() + planes_.size() - width * count;
    for (std::size_t byte = 0; byte < width; ++byte, plane += count) {
      for (std::size_t i = 0; i < count; ++i) plane[i] = static_cast<char>((differences[i] - step) >> (8 * byte));
    }
  }

  [[nodiscard]] std::string_view finish() { return heads_.append(planes_); }

 private:
  std::vector<std::uint64_t> differences_;
  std::string heads_;
  std::string planes_;
};

using Column = BlockDecoder::Column;

/// Which frames of a block to decode.
struct Rows {
  std::size_t first;
  std::size_t count;
  std::size_t in_block;
};

template <std::size_t Width, class Cell>
void accumulate(Column& column, const std::uint8_t* planes, std::size_t plane_size, std::size_t count, Cell* cell,
                std::size_t stride) {
  std::uint64_t value = column.value;
  const std::uint64_t step = column.step;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t excess = 0;
#pragma GCC unroll 8
    for (std::size_t byte = 0; byte != Width; ++byte)
      excess |= std::uint64_t{planes[byte * plane_size + i]} << (8 * byte);
    value += step + excess;
    *reinterpret_cast<Cell*>(reinterpret_cast<char*>(cell) + i * stride) = static_cast<Cell>(value);
  }
  column.value = value;
}

/// Writes the column's next values to `cell` and to the cells that follow it, `stride` bytes apart.
template <class Cell>
void expand(Column& column, const Rows& rows, Cell* cell, std::size_t stride) {
  static constexpr auto kByWidth = []<std::size_t... Width>(std::index_sequence<Width...>) {
    return std::array{&accumulate<Width, Cell>...};
  }
  (std::make_index_sequence<9>{});

  if (rows.first != 0) {
    // The first tile is the longest, and has left a constant in every row.
    if (column.width == 0 && column.step == 0) return;
    kByWidth[column.width](column, column.planes + (column.width == 0 ? 0 : rows.first - 1), rows.in_block - 1,
                           rows.count, cell, stride);
    return;
  }
  *cell = static_cast<Cell>(column.value);
  if (rows.count == 1) return;
  kByWidth[column.width](column, column.planes, rows.in_block - 1, rows.count - 1,
                         reinterpret_cast<Cell*>(reinterpret_cast<char*>(cell) + stride), stride);
}

/// The union of `count` flags, a word at a time.
Flags union_of(const Flags* flags, std::size_t count) {
  std::uint64_t all = 0;
  std::size_t i = 0;
  for (std::uint64_t word = 0; i + sizeof word <= count; i += sizeof word) {
    std::memcpy(&word, flags + i, sizeof word);
    all |= word;
  }
  for (; i < count; ++i) all |= flags[i];
  for (unsigned shift = 32; shift >= 8; shift /= 2) all |= all >> shift;
  return static_cast<Flags>(all);
}

}  // namespace

BlockEncoder::BlockEncoder(const Schema& schema)
    : counters_(schema.counters.size()),
      pma_view_(schema.pma_view),
      capacity_(std::clamp<std::size_t>(kBlockValues / std::max<std::size_t>(counters_, 1), 1, kBlockFrames)) {}

std::size_t BlockEncoder::add(const FrameBlock& block, std::size_t first) {
  const std::size_t last = std::min(block.frames, first + capacity_ - headers_.size());
  headers_.insert(headers_.end(), block.headers + first, block.headers + last);
  values_.insert(values_.end(), block.values_of(first), block.values_of(last));
  flags_.insert(flags_.end(), block.flags_of(first), block.flags_of(last));
  if (pma_view_ && block.pma != nullptr) pma_.insert(pma_.end(), block.pma + first, block.pma + last);
  return last - first;
}

void BlockEncoder::seal(std::string& out) {
  thread_local ColumnWriter columns;  // One scratch space serves every stream.
  const FrameHeader* const headers = headers_.data();
  columns.start(headers_.size());
  columns.add([headers](std::size_t i) { return headers[i].seq; });
  columns.add([headers](std::size_t i) { return headers[i].time_ns; });
  columns.add([headers](std::size_t i) { return headers[i].read_ns; });
  columns.add([headers](std::size_t i) { return headers[i].lost; });
  columns.add([headers](std::size_t i) { return headers[i].missed; });

  const auto add_each_counter = [stride = counters_](const auto* rows) {
    for (std::size_t c = 0; c < stride; ++c) columns.add([=](std::size_t i) { return rows[i * stride + c]; });
  };
  add_each_counter(values_.data());
  const bool flagged = union_of(flags_.data(), flags_.size()) != 0;
  if (flagged) add_each_counter(flags_.data());
  if (pma_view_) {
    pma_.resize(headers_.size());
    const PmaView* const pma = pma_.data();
    for (std::size_t f = 0; f < PmaView::kFields; ++f) columns.add([=](std::size_t i) { return pma[i].values[f]; });
    columns.add([pma](std::size_t i) { return pma[i].known; });
  }

  put(out, BlockHeader{static_cast<std::uint32_t>(headers_.size()), flagged ? kHasFlags : 0});
  compress(columns.finish(), out);
  headers_.clear();
  values_.clear();
  flags_.clear();
  pma_.clear();
}

std::size_t BlockDecoder::frames_in(std::string_view block, std::size_t counters) {
  return std::min({std::size_t{take<BlockHeader>(block).frames}, kMaxFrames, kMaxCells / counters});
}

std::span<FrameHeader> BlockDecoder::load(std::string_view block, std::size_t counters, bool pma_view) {
  const auto header = take<BlockHeader>(block);
  if ((header.options & ~kHasFlags) != 0) throw Malformed("it is coded in a way that this version does not know");
  flagged_ = header.options == kHasFlags;
  counters_ = counters;
  pma_view_ = pma_view;
  const std::size_t columns = kHeaderColumns + counters * (flagged_ ? 2 : 1) + (pma_view ? kPmaColumns : 0);
  if (header.frames == 0 || header.frames > kMaxFrames || header.frames * columns > kMaxCells) {
    throw Malformed("it has no frames, or more than the format allows");
  }
  decompress(block, columns * (kLongestColumnHead + sizeof(std::uint64_t) * (header.frames - 1)), plain_);
  headers_.resize(header.frames);
  read_columns(columns);
  read_headers();

  position_ = 0;
  tile_ = std::min(std::clamp<std::size_t>(kTileValues / counters, 8, kTileFrames), headers_.size());
  values_.resize(tile_ * counters);
  flags_.assign(tile_ * counters, 0);
  pma_.resize(pma_view ? tile_ : 0);
  return headers_;
}

void BlockDecoder::read_columns(std::size_t count) {
  std::string_view rest = plain_;
  columns_.resize(count);
  for (Column& column : columns_) {
    column.value = take_varint(rest);
    const std::uint64_t zigzag = take_varint(rest);
    column.step = zigzag >> 1 ^ (0 - (zigzag & 1));
    column.width = take<std::uint8_t>(rest);
    if (column.width > sizeof(std::uint64_t)) throw Malformed("a column in it is wider than 64 bits");
  }
  for (Column& column : columns_) {
    const std::size_t size = column.width * (headers_.size() - 1);
    if (size > rest.size()) throw Malformed("it ends inside a column");
    column.planes = reinterpret_cast<const std::uint8_t*>(rest.data());
    rest.remove_prefix(size);
  }
  if (!rest.empty()) throw Malformed("it has more columns than its stream");
}

void BlockDecoder::read_headers() {
  const Rows all{.first = 0, .count = headers_.size(), .in_block = headers_.size()};
  FrameHeader& first = headers_.front();
  expand(columns_[0], all, &first.seq, sizeof first);
  expand(columns_[1], all, &first.time_ns, sizeof first);
  expand(columns_[2], all, &first.read_ns, sizeof first);
  expand(columns_[3], all, &first.lost, sizeof first);
  expand(columns_[4], all, &first.missed, sizeof first);
  Nanos previous = 0;
  for (FrameHeader& header : headers_) {
    if (header.time_ns < previous || header.time_ns >= kLatestTime || header.read_ns < 0 ||
        header.read_ns >= kLatestTime) {
      throw Malformed("its times are out of range or out of order");
    }
    previous = header.time_ns;
    header.flags = 0;
  }
}

FrameBlock BlockDecoder::next() {
  const Rows rows{
      .first = position_, .count = std::min(tile_, headers_.size() - position_), .in_block = headers_.size()};
  if (rows.count == 0) return {};
  position_ += rows.count;

  Column* column = &columns_[kHeaderColumns];
  for (std::size_t c = 0; c < counters_; ++c) expand(*column++, rows, &values_[c], counters_ * sizeof values_[c]);
  if (flagged_) {
    for (std::size_t c = 0; c < counters_; ++c) expand(*column++, rows, &flags_[c], counters_);
    for (std::size_t i = 0; i < rows.count; ++i) {
      headers_[rows.first + i].flags = union_of(&flags_[i * counters_], counters_);
    }
  }
  if (pma_view_) {
    for (std::uint32_t& field : pma_.front().values) expand(*column++, rows, &field, sizeof(PmaView));
    expand(*column, rows, &pma_.front().known, sizeof(PmaView));
  }
  return {.frames = rows.count,
          .counters = counters_,
          .headers = &headers_[rows.first],
          .values = values_.data(),
          .flags = flags_.data(),
          .pma = pma_view_ ? pma_.data() : nullptr};
}

}  // namespace rdmascope::capture
