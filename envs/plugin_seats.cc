#include "envs/plugin_seats.h"

#include <utility>
#include <vector>

#include "envs/seated_game.h"
#include "envs/timeouts.h"

namespace springbok {
namespace {

static_assert(static_cast<int>(SeatState::kActs) == SPRINGBOK_SEAT_ACTS);
static_assert(static_cast<int>(SeatState::kTruncated) == SPRINGBOK_SEAT_TRUNCATED);

class PluginTable final : public SeatedGame {
 public:
  using Handle = std::shared_ptr<void>;

  PluginTable(GameInfo game, const SpringbokSeatsApi& api, Handle instance,
              std::shared_ptr<Watchdog> watchdog)
      : SeatedGame(std::move(game)),
        api_(api),
        instance_(std::move(instance)),
        watchdog_(std::move(watchdog)),
        frames_(info().spec.observations.size()) {}

  absl::Status Begin(const Table& table) override {
    return Call(Watchdog::Call::kReset, table,
                [&] { return api_.reset(instance_.get(), frames_.data(), turns_.data()); });
  }

  absl::Status Play(const Table& table) override {
    const ActionView first = table.action(0);
    return Call(Watchdog::Call::kStep, table, [&] {
      return api_.step(instance_.get(), first.choices.data(), first.values.data(), frames_.data(),
                       turns_.data());
    });
  }

  absl::StatusOr<Picture> Show() override {
    int32_t height = 0, width = 0;
    const uint8_t* rgb = api_.picture ? api_.picture(instance_.get(), &height, &width) : nullptr;
    return ReadPluginPicture(rgb, height, width);
  }

 private:
  template <typename Work>
  absl::Status Call(Watchdog::Call call, const Table& table, const Work& work) {
    for (int i = 0; i < std::ssize(frames_); ++i) frames_[i] = {table.frame(0, i), table.stride(i)};
    turns_.assign(info().seats, {});
    SB_RETURN_IF_ERROR(PluginStatus(api_, watchdog_->Guard(call, work)));
    for (int seat = 0; const auto [reward, state] : turns_) {
      if (state < SPRINGBOK_SEAT_WAITS || state > SPRINGBOK_SEAT_TRUNCATED)
        return Failure("an environment gave seat ", seat, " the unknown state ", state);
      table.turns()[seat++] = {reward, static_cast<SeatState>(state)};
    }
    return absl::OkStatus();
  }

  const SpringbokSeatsApi& api_;
  Handle instance_;
  std::shared_ptr<Watchdog> watchdog_;
  std::vector<SpringbokFrames> frames_;
  std::vector<SpringbokTurn> turns_;
};

absl::StatusOr<std::unique_ptr<SeatedGame>> MakePluginTable(
    const SpringbokSeatsApi& api, const Plugin& plugin, const std::shared_ptr<Watchdog>& watchdog,
    uint64_t seed) {
  const std::vector<SpringbokOption> list = plugin.OptionList();
  void* created = nullptr;
  const int result = watchdog->Guard(Watchdog::Call::kMake, [&] {
    return api.create(list.data(), static_cast<int32_t>(list.size()), seed, &created);
  });
  SB_RETURN_IF_ERROR(PluginStatus(api, result));
  PluginTable::Handle instance(created, [&api, watchdog](void* game) {
    watchdog->Guard(Watchdog::Call::kClose, [&] {
      api.destroy(game);
      return true;
    });
  });
  GameInfo game = {.seats = api.seats(created)};
  if (game.seats < 1) return BadInput(plugin.library.string(), " has ", game.seats, " seats");
  SB_ASSIGN_OR_RETURN(game.spec, ReadPluginSpec(*api.spec(created)));
  game.notes = plugin.Notes(game.spec);
  return std::make_unique<PluginTable>(std::move(game), api, std::move(instance), watchdog);
}

}  // namespace

std::unique_ptr<VectorEnvironment> MakeSeatedPlugin(const SpringbokSeatsApi& api,
                                                    const Plugin& plugin, double timeout_seconds,
                                                    Heartbeat heartbeat) {
  const auto make = [&api, plugin, watchdog = std::make_shared<Watchdog>(timeout_seconds)](
                        const GameSetup& game) {
    return MakePluginTable(api, plugin, watchdog, game.seed);
  };
  return MakeSeatedVector(make, std::move(heartbeat));
}

}  // namespace springbok
