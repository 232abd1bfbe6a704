#include "learner/intake/inference.h"

#include <ATen/ops/cat.h>

#include <map>
#include <thread>
#include <utility>

#include "model/graph_cache.h"
#include "model/network.h"
#include "model/staging.h"
#include "proto/block_codec.h"

namespace springbok {
namespace {

class Responder {
 public:
  Responder(const Plan& plan, const Compute& compute)
      : compute_(compute), network_(plan, compute), graphs_(plan, compute) {}

  // Returns whether there are weights to act with. If the latest are being overwritten, those
  // that were copied before stay in use.
  bool Refresh(const Publication& latest) {
    if (latest.version != version_ && latest.weights->CopyTo(network_.parameters()))
      version_ = latest.version;
    return version_ >= 0;
  }

  // Lets cuDNN choose its algorithms for every size now, and not in the middle of the run.
  void WarmUp(int most_rows) {
    network_.parameters().master().zero_();
    network_.parameters().Commit();
    for (int rows = 1; rows <= most_rows; rows = PaddedRows(compute_, rows) + 1) Act(RoundOf(rows));
  }

  std::vector<Answer> Respond(const std::vector<Query>& queries) {
    int rows = 0;
    for (const Query& query : queries) rows += query.rows();
    Round& round = RoundOf(rows);
    std::vector<Answer> answers;
    for (int first = 0; const Query& query : queries) {
      answers.push_back(Decode(query, first, round.batch.host()));
      first += query.rows();
    }
    const at::Tensor results = Act(round);
    const int width = network_.plan().spec.policy_width();
    for (int64_t i = 0, first = 0; Answer& answer : answers) {
      const int count = queries[i++].rows();
      if (!answer.message.has_refused()) {
        wire::LearnerMessage::Answer& out = *answer.message.mutable_answer();
        for (int64_t row = first; row < first + count; ++row) {
          const float* begin = results.data_ptr<float>() + row * results.size(1);
          out.mutable_logits()->Add(begin, begin + width);
          out.mutable_state()->Add(begin + width, begin + results.size(1));
        }
      }
      first += count;
    }
    return answers;
  }

 private:
  // The memory for one size of batch. Results are each row's logits and then its state.
  struct Round {
    StagedBatch batch;
    at::Tensor results;
    at::Tensor host_results;
  };

  // Rows beyond the observations keep what they held.
  Round& RoundOf(int observations) {
    const int rows = PaddedRows(compute_, observations);
    if (const auto found = rounds_.find(rows); found != rounds_.end()) return found->second;
    const Plan& plan = network_.plan();
    Batch host(plan.spec, {0, rows, plan.state_size(), plan.options.levels},
               StagedBatch::Allocator(compute_));
    const at::Tensor on_host =
        HostTensor(compute_, {rows, plan.spec.policy_width() + plan.state_size()}, at::kFloat);
    Round round = {
        {std::move(host), compute_, /*own_stream=*/false}, on_host.to(DeviceOf(compute_)), on_host};
    return rounds_.emplace(rows, std::move(round)).first->second;
  }

  // Returns the results on the host.
  const at::Tensor& Act(Round& round) {
    const BatchView& batch = round.batch.Upload();
    graphs_.Run({batch.columns}, /*repeatable=*/true, [&] {
      const Network::Outputs outputs = network_.Act(batch);
      std::vector<at::Tensor> parts = {outputs.logits};
      if (outputs.hidden.defined()) parts.insert(parts.end(), {outputs.hidden, outputs.cell});
      at::cat_out(round.results, parts, 1);
    });
    return round.host_results.copy_(round.results);
  }

  // Rows do not mix in the network, so a refused query's cannot spoil the others.
  static Answer Decode(const Query& query, int column, Batch& batch) {
    Answer answer = {query.peer};
    if (const absl::Status status = DecodeBlock(query.block, batch, column); !status.ok())
      answer.message.set_refused(absl::StrCat("its query is bad: ", status.message()));
    return answer;
  }

  Compute compute_;
  Network network_;
  int64_t version_ = -1;
  std::map<int, Round> rounds_;
  GraphCache graphs_;
};

// Only an actor with credit may ask, and credit comes after the first weights.
absl::Status ServeQueries(const Plan& plan, const Compute& compute, const InferenceOptions& options,
                          QueryQueue& queue, const WeightStore& weights) {
  const UrgentStream stream(compute);
  Responder responder(plan, compute);
  if (compute.cuda) responder.WarmUp(options.batch_size);
  while (true) {
    const std::vector<Query> queries = queue.TakeBatch(options.batch_size, options.timeout_seconds);
    if (queries.empty()) return absl::OkStatus();
    while (!responder.Refresh(weights.Latest())) {
      if (queue.closed()) return absl::OkStatus();
      std::this_thread::yield();
    }
    queue.PushAnswers(responder.Respond(queries));
  }
}

}  // namespace

InferenceServer::InferenceServer(const Plan& plan, const Compute& compute,
                                 const InferenceOptions& options, int threads, QueryQueue& queries,
                                 const WeightStore& weights, FirstFailure& failure)
    : queries_(queries), thread_("inference", failure, [=, &queries, &weights] {
        const absl::Status status = CatchExceptions([&] {
          UseThreads(threads);
          UseDevice(compute);
          return ServeQueries(plan, compute, options, queries, weights);
        });
        return absl::IsResourceExhausted(status)
                   ? Failure(
                         "ran out of memory while acting for the actors (--inference_batch_size=",
                         options.batch_size, ")")
                   : status;
      }) {}

}  // namespace springbok
