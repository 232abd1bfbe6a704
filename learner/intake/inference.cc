#include "learner/intake/inference.h"

#include <map>
#include <thread>
#include <utility>

#include "model/network.h"
#include "model/staging.h"
#include "proto/block_codec.h"

namespace springbok {
namespace {

class Responder {
 public:
  Responder(const Plan& plan, const Compute& compute)
      : compute_(compute), network_(plan, compute) {}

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
    for (int rows = 1; rows <= most_rows; rows = PaddedRows(compute_, rows) + 1)
      network_.Act(BatchOf(rows).Upload());
    AwaitQueuedWork(compute_);
  }

  std::vector<Answer> Respond(const std::vector<Query>& queries) {
    int rows = 0;
    for (const Query& query : queries) rows += query.rows();
    StagedBatch& batch = BatchOf(rows);
    std::vector<Answer> answers;
    for (int first = 0; const Query& query : queries) {
      answers.push_back(Decode(query, first, batch.host()));
      first += query.rows();
    }
    const Network::Outputs outputs = network_.Act(batch.Upload());
    const at::Tensor logits = outputs.logits.cpu();
    const at::Tensor state = outputs.hidden.defined() ? outputs.State().cpu() : at::Tensor();
    for (int64_t i = 0, first = 0; Answer& answer : answers) {
      const int count = queries[i++].rows();
      if (!answer.message.has_refused()) {
        wire::LearnerMessage::Answer& out = *answer.message.mutable_answer();
        CopyRows(logits, first, count, *out.mutable_logits());
        if (state.defined()) CopyRows(state, first, count, *out.mutable_state());
      }
      first += count;
    }
    return answers;
  }

 private:
  // Rows beyond the observations keep what they held.
  StagedBatch& BatchOf(int observations) {
    const int rows = PaddedRows(compute_, observations);
    if (const auto found = batches_.find(rows); found != batches_.end()) return found->second;
    const Plan& plan = network_.plan();
    Batch host(plan.spec, {0, rows, plan.state_size(), plan.options.levels},
               StagedBatch::Allocator(compute_));
    return batches_.try_emplace(rows, std::move(host), compute_, /*own_stream=*/false)
        .first->second;
  }

  // Rows do not mix in the network, so a refused query's cannot spoil the others.
  static Answer Decode(const Query& query, int column, Batch& batch) {
    Answer answer = {query.peer};
    if (const absl::Status status = DecodeBlock(query.block, batch, column); !status.ok())
      answer.message.set_refused(absl::StrCat("its query is bad: ", status.message()));
    return answer;
  }

  static void CopyRows(const at::Tensor& matrix, int64_t first, int64_t count,
                       google::protobuf::RepeatedField<float>& out) {
    const float* begin = matrix.data_ptr<float>() + first * matrix.size(1);
    out.Assign(begin, begin + count * matrix.size(1));
  }

  Compute compute_;
  Network network_;
  int64_t version_ = -1;
  std::map<int, StagedBatch> batches_;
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
