#include "actors/seat_acting.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace springbok {
namespace {

// A network prepares itself for each number of rows that it is given. This leaves four in each
// doubling.
int PaddedRows(int rows, int most) {
  const int grain = std::max(static_cast<int>(std::bit_floor(static_cast<unsigned>(rows)) / 4), 1);
  return std::min((rows + grain - 1) / grain * grain, most);
}

// The mean of the exponential logits. Of seven choices, the favourite then has two thirds of the
// probability on average.
constexpr double kMeanTaste = 2;

void FollowTastes(uint64_t seed, std::span<float> logits) {
  Random tastes(seed);
  for (float& logit : logits) {
    const auto taste = static_cast<float>(-kMeanTaste * std::log(1 - tastes.Uniform()));
    if (logit > kMaskedLogit) logit = taste;
  }
}

}  // namespace

SeatActing::SeatActing(const Batch& seats)
    : gathered_(seats.spec(), seats.shape()), sampler_(seats.spec()) {}

absl::Status SeatActing::Act(Policy& policy, const Sampling& sampling, const Batch& seats,
                             std::span<const int> columns, std::span<SeatMemory> memories) {
  const int rows = static_cast<int>(columns.size());
  const int padded = PaddedRows(rows, seats.shape().columns);
  const size_t state_size = memories[columns[0]].state.size();
  const size_t width = seats.spec().policy_width();
  state_.clear();
  streams_.clear();
  for (int row = 0; const int column : columns) {
    gathered_.CopyStep(seats, 1, column, row++);
    state_.insert(state_.end(), memories[column].state.begin(), memories[column].state.end());
    streams_.push_back(memories[column].stream);
  }
  state_.resize(padded * state_size);
  logits_.resize(padded * width);
  SB_RETURN_IF_ERROR(policy.Evaluate(gathered_, 0, {0, padded}, state_, logits_));
  const size_t choices = width - size_t{2} * seats.spec().action_values();
  for (int row = 0; row < rows; ++row) {
    const Exploration& exploration = memories[columns[row]].exploration;
    if (exploration.rate > 0 && streams_[row].Uniform() < exploration.rate)
      FollowTastes(exploration.tastes, std::span(logits_).subspan(row * width, choices));
  }
  sampler_.set_sampling(sampling);
  SB_RETURN_IF_ERROR(sampler_.Draw(
      std::span(logits_).first(rows * width), streams_,
      {gathered_.Choices(1, 0).data(), gathered_.Values(1, 0).data(), gathered_.view().log_probs}));
  for (int row = 0; const int column : columns) {
    std::ranges::copy(gathered_.Choices(1, row), seats.Choices(1, column).begin());
    std::ranges::copy(gathered_.Values(1, row), seats.Values(1, column).begin());
    seats.view().log_probs[column] = gathered_.view().log_probs[row];
    if (seats.shape().has_logits)
      std::copy_n(&logits_[row * width], width, seats.view().logits + column * width);
    std::copy_n(state_.data() + row * state_size, state_size, memories[column].state.begin());
    memories[column].stream = streams_[row++];
  }
  return absl::OkStatus();
}

}  // namespace springbok
