#include "graph/sample_store.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace snn {
namespace {

std::size_t words_in(SampleStore::Bytes sample) { return sample.size() / sizeof(std::uint64_t); }

}  // namespace

void SampleStore::assign(std::vector<Bytes> samples, Place place, int batch_slots) {
  std::size_t total = 0;
  for (const Bytes& sample : samples) total += sample.size();
  std::vector<int> all(samples.size());
  std::iota(all.begin(), all.end(), 0);
  offer(std::move(samples), place, batch_slots, total);
  send(all);
  samples_.clear();
}

void SampleStore::offer(std::vector<Bytes> samples, Place place, int batch_slots,
                        std::size_t room) {
  samples_ = std::move(samples);
  place_ = place;
  used_ = 0;
  held_.assign(samples_.size(), {});
  room /= sizeof(std::uint64_t);
  if (words_.data() == nullptr || words_.size() < room) words_ = {backend_, room, place};
  if (ranges_.size() < held_.size()) ranges_ = {backend_, held_.size()};
  std::size_t total = 0;
  std::size_t longest = 1;
  for (const Bytes& sample : samples_) {
    total += words_in(sample);
    longest = max(longest, words_in(sample));
  }
  mean_words_ = total / max<std::size_t>(samples_.size(), 1);
  if (place != Place::host) return;
  capacity_ = static_cast<Index>(longest);
  batch_slots_ = batch_slots;
  staged_ = {backend_, longest * batch_slots * staged_batches()};
}

bool SampleStore::hold(std::span<const int> samples) {
  std::vector<int> wanted(samples.begin(), samples.end());
  std::erase(wanted, -1);
  std::sort(wanted.begin(), wanted.end());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  std::size_t needed = 0;
  std::size_t missing = 0;
  for (const int sample : wanted) {
    needed += words_in(samples_[sample]);
    missing += words_in(samples_[sample]) - held_[sample].count;
  }
  if (used_ + missing > words_.size()) {
    used_ = 0;
    held_.assign(held_.size(), {});
  }
  const bool moves = needed > words_.size();
  if (moves) {
    words_ = {};
    words_ = {backend_, needed + needed / 8, place_};  // The next shuffle may need a little more.
  }
  std::erase_if(wanted, [&](int sample) { return held_[sample].count > 0; });
  if (!wanted.empty()) send(wanted);
  return moves;
}

void SampleStore::send(std::span<const int> samples) {
  // Short samples travel together.
  constexpr std::size_t parcel_bytes = 1 << 20;
  std::vector<std::byte> parcel;
  for (const int& id : samples) {
    const Bytes sample = samples_[id];
    check(sample);
    held_[id] = {static_cast<Index>(used_ + words_in(parcel)),
                 static_cast<Index>(words_in(sample))};
    parcel.insert(parcel.end(), sample.begin(), sample.end());
    if (parcel.size() < parcel_bytes && &id != &samples.back()) continue;
    backend_.upload(words_.data() + used_, parcel.data(), parcel.size());
    used_ += words_in(parcel);
    parcel.clear();
  }
  if (!held_.empty()) ranges_.upload(held_);
}

void SampleStore::stage_as(int staged_batch, ops::Batch batch, int ahead) const {
  if (!streamed()) return;
  batch.order += ahead;
  backend_.run(ops::StageSamples{words_.data(), ranges_.data(), batch, batch_slots_, capacity_,
                                 staged_.data() + capacity_ * batch_slots_ * staged_batch});
}

}  // namespace snn
