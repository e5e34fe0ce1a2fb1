#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "snn/event.hpp"

namespace snn {

/// A vector of spikes that can also be a view of a data set's cache, which is then not copied.
/// It is a value all the same: changing one list never changes another, or the cache.
class SpikeList {
 public:
  using value_type = Spike;
  using iterator = Spike*;
  using const_iterator = const Spike*;

  SpikeList() = default;
  SpikeList(std::vector<Spike> spikes) : own_(std::move(spikes)) {}
  SpikeList(std::initializer_list<Spike> spikes) : own_(spikes) {}
  /// `owner` keeps the memory alive. No other list may view the same spikes.
  SpikeList(std::span<Spike> view, std::shared_ptr<void> owner)
      : view_(view), owner_(std::move(owner)) {}
  SpikeList(const SpikeList& other) : own_(other.begin(), other.end()) {}
  SpikeList(SpikeList&&) noexcept = default;
  SpikeList& operator=(const SpikeList& other) { return *this = SpikeList(other); }
  SpikeList& operator=(SpikeList&&) noexcept = default;
  ~SpikeList() = default;

  operator std::vector<Spike>() const { return {begin(), end()}; }

  [[nodiscard]] std::size_t size() const { return owner_ ? view_.size() : own_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const Spike* data() const { return owner_ ? view_.data() : own_.data(); }
  [[nodiscard]] Spike* data() { return owner_ ? view_.data() : own_.data(); }
  [[nodiscard]] const Spike* begin() const { return data(); }
  [[nodiscard]] Spike* begin() { return data(); }
  [[nodiscard]] const Spike* end() const { return data() + size(); }
  [[nodiscard]] Spike* end() { return data() + size(); }
  const Spike& operator[](std::size_t i) const { return data()[i]; }
  Spike& operator[](std::size_t i) { return data()[i]; }
  [[nodiscard]] const Spike& front() const { return *begin(); }
  [[nodiscard]] const Spike& back() const { return end()[-1]; }

  void push_back(Spike spike) { vector().push_back(spike); }
  void reserve(std::size_t count) { vector().reserve(count); }
  void resize(std::size_t count) { vector().resize(count); }
  void clear() { vector().clear(); }
  /// For any other change. It copies a view first.
  std::vector<Spike>& vector() {
    if (owner_) *this = SpikeList(*this);
    return own_;
  }

  friend bool operator==(const SpikeList& a, const SpikeList& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::vector<Spike> own_;
  std::span<Spike> view_;
  std::shared_ptr<void> owner_;
};

}  // namespace snn
