// The kernels against figures from scalable_agent, TensorFlow and PyTorch.
#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

using Json = nlohmann::json;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;

Json ReadCases(const std::string& name) {
  const char* folder = std::getenv("SPRINGBOK_REFERENCE_DIR");
  const std::filesystem::path path =
      std::filesystem::path(folder != nullptr && *folder != '\0' ? folder
                                                                 : SPRINGBOK_SOURCE_DIR
                                "/tests/data/reference") /
      name;
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  Json cases = Json::parse(file);
  if (cases.empty()) throw std::runtime_error(path.string() + " has no cases");
  return cases;
}

template <typename T>
std::vector<T> Read(const Json& object, const char* key, size_t size) {
  auto values = object.at(key).get<std::vector<T>>();
  if (values.size() != size) throw std::runtime_error(std::string(key) + " has the wrong size");
  return values;
}

// An actor sends these, not its logits.
Floats BehaviourLogProbs(const Doubles& logits, const std::vector<int32_t>& actions, size_t width) {
  Floats log_probs;
  for (size_t row = 0; row < actions.size(); ++row) {
    const auto own = std::span(logits).subspan(row * width, width);
    const double largest = std::ranges::max(own);
    double sum = 0;
    for (const double logit : own) sum += std::exp(logit - largest);
    log_probs.push_back(static_cast<float>(own[actions[row]] - largest - std::log(sum)));
  }
  return log_probs;
}

class ReferenceTest : public BackendTest {
 protected:
  LossArgs LossOf(const Json& c) {
    const std::map<std::string, RewardClipping> clippings = {
        {"abs_one", RewardClipping::kAbsOne},
        {"soft_asymmetric", RewardClipping::kSoftAsymmetric},
        {"none", RewardClipping::kNone}};
    LossArgs args = {.options = {.reward_clipping = clippings.at(c.at("reward_clipping")),
                                 .discounting = c.at("discounting"),
                                 .baseline_cost = c.at("baseline_cost"),
                                 .entropy_cost = c.at("entropy_cost"),
                                 .clip_rho = c.at("clip_rho"),
                                 .clip_pg_rho = c.at("clip_pg_rho")},
                     .steps = c.at("T"),
                     .columns = c.at("B"),
                     .width = c.at("A")};
    const size_t rows = static_cast<size_t>(args.steps) * args.columns;
    const auto actions = Read<int32_t>(c, "actions", rows);
    Floats values = Read<float>(c, "values", rows);
    for (const float value : Read<float>(c, "bootstrap_value", args.columns))
      values.push_back(value);
    std::vector<Outcome> outcomes;
    for (const Json& done : Read<Json>(c, "done", rows)) {
      outcomes.push_back(done == 0 || done == false ? Outcome::kRunning : Outcome::kTerminated);
    }
    args.head_sizes = Array<int32_t>(1, args.width);
    args.logits = Copy(Read<float>(c, "target_logits", rows * args.width));
    args.values = Copy(values);
    args.final_values = Array<float>(rows, NAN);
    args.choices = Copy(actions);
    args.behaviour_log_probs = Copy(BehaviourLogProbs(
        Read<double>(c, "behaviour_logits", rows * args.width), actions, args.width));
    args.rewards = Copy(Read<float>(c, "rewards", rows));
    args.outcomes = Copy(outcomes);
    AddOutputs(args);
    return args;
  }
};

TEST_P(ReferenceTest, Loss) {
  constexpr double kTolerance = 1e-4;
  for (const Json& c : ReadCases("loss.json")) {
    SCOPED_TRACE(c.value("name", ""));
    const LossArgs args = LossOf(c);
    Run(&Backend::loss, args);
    const Json& want = c.at("expected");
    const size_t rows = static_cast<size_t>(args.steps) * args.columns;
    for (const auto& [key, got] :
         {std::pair("clipped_rewards", args.clipped_rewards), std::pair("log_rhos", args.log_rhos),
          std::pair("vs", args.targets), std::pair("pg_advantages", args.advantages),
          std::pair("d_values", args.d_values)}) {
      EXPECT_TRUE(AllClose(got, Read<double>(want, key, rows), kTolerance)) << key;
    }
    EXPECT_TRUE(AllClose(args.d_logits, Read<double>(want, "d_target_logits", rows * args.width),
                         kTolerance))
        << "d_target_logits";
    const LossSums sums = TotalOf(args);
    for (const auto& [key, got] :
         {std::pair("policy_loss", sums.policy), std::pair("baseline_loss", sums.baseline),
          std::pair("entropy_loss", sums.entropy),
          std::pair("total_loss", sums.Total(args.options))}) {
      EXPECT_TRUE(AllClose(&got, {want.at(key).get<double>()}, kTolerance)) << key;
    }
  }
}

TEST_P(ReferenceTest, Optimizer) {
  const std::map<std::string, Optimizer> kinds = {{"rmsprop", Optimizer::kRmsProp},
                                                  {"rmsprop_centered", Optimizer::kRmsPropCentered},
                                                  {"rmsprop_torch", Optimizer::kRmsPropTorch},
                                                  {"adam", Optimizer::kAdam}};
  for (const Json& c : ReadCases("optimizer.json")) {
    SCOPED_TRACE(c.value("name", ""));
    OptimizerArgs args = NewOptimizer({kinds.at(c.at("optimizer")), c.at("decay"), c.at("momentum"),
                                       c.at("epsilon"), c.at("max_grad_norm")},
                                      c.at("weights").get<Floats>());
    const size_t steps = c.at("gradients").size();
    ASSERT_GT(steps, 0);
    const auto gradients = Read<Floats>(c, "gradients", steps);
    const auto rates = Read<float>(c, "learning_rates", steps);
    const auto weights = Read<Doubles>(c.at("expected"), "weights", steps);
    for (size_t step = 0; step < steps; ++step) {
      ASSERT_EQ(std::ssize(gradients[step]), args.size);
      ASSERT_EQ(std::ssize(weights[step]), args.size);
      args.gradients = Copy(gradients[step]);
      args.learning_rate = Array(1, rates[step]);
      Run(&Backend::optimizer_step, args);
      EXPECT_TRUE(AllClose(args.weights, weights[step], 1e-5)) << "after step " << step;
    }
  }
}

SB_TEST_ON_EVERY_BACKEND(ReferenceTest);

}  // namespace
}  // namespace springbok::kernels
