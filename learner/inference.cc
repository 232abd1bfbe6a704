#include "learner/inference.h"

#include <exception>
#include <map>
#include <utility>

#include "model/network.h"
#include "model/staging.h"
#include "proto/unroll_codec.h"

namespace springbok {
namespace {

class Responder {
 public:
  Responder(const Plan& plan, const Compute& compute)
      : compute_(compute), network_(plan, compute) {}

  absl::Status Use(const Publication& weights) {
    if (std::exchange(version_, weights.version) == weights.version) return absl::OkStatus();
    return network_.parameters().Unpack(*weights.bytes, weights.bfloat16_matrices);
  }

  // Lets cuDNN choose its algorithms for every size now, and not in the middle of the run.
  void WarmUp(int most_rows) {
    network_.parameters().master().zero_();
    network_.parameters().Commit();
    for (int rows = 1; rows <= most_rows; rows = PaddedRows(compute_, rows) + 1)
      network_.Forward(BatchOf(rows).Upload(), /*training=*/false);
    AwaitQueuedWork(compute_);
  }

  std::vector<Answer> Respond(const std::vector<Query>& queries) {
    int rows = 0;
    for (const Query& query : queries) rows += query.message.observations_size();
    StagedBatch& batch = BatchOf(rows);
    std::vector<Answer> answers;
    for (int first = 0; const Query& query : queries) {
      answers.push_back(Decode(query, first, batch.host()));
      first += query.message.observations_size();
    }
    const Network::Outputs outputs = network_.Forward(batch.Upload(), /*training=*/false);
    const at::Tensor logits = outputs.logits.cpu();
    const at::Tensor state = outputs.state.defined() ? outputs.state.cpu() : at::Tensor();
    for (int64_t i = 0, first = 0; Answer& answer : answers) {
      const int count = queries[i++].message.observations_size();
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
    Batch host(plan.spec, {0, rows, plan.state_size(), plan.options.tasks},
               StagedBatch::Allocator(compute_));
    return batches_.try_emplace(rows, std::move(host), compute_, /*own_stream=*/false)
        .first->second;
  }

  // Rows do not mix in the network, so a refused query's cannot spoil the others.
  static Answer Decode(const Query& query, int column, Batch& batch) {
    Answer answer = {query.peer};
    for (const wire::Unroll& observation : query.message.observations()) {
      if (const absl::Status status = DecodeUnroll(observation, column++, batch); !status.ok()) {
        answer.message.set_refused(absl::StrCat("its query is bad: ", status.message()));
      }
    }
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
absl::Status Serve(const Plan& plan, const Compute& compute, const InferenceOptions& options,
                   Inbox& inbox) try {
  const UrgentStream stream(compute);
  Responder responder(plan, compute);
  if (compute.cuda) responder.WarmUp(options.batch_size);
  while (true) {
    const std::vector<Query> queries =
        inbox.queries().TakeBatch(options.batch_size, options.timeout_seconds);
    if (queries.empty()) return absl::OkStatus();
    SB_RETURN_IF_ERROR(responder.Use(inbox.weights()));
    inbox.queries().PushAnswers(responder.Respond(queries));
    inbox.Wake();
  }
} catch (const std::exception& error) {
  return FailureOf(error);
}

}  // namespace

InferenceServer::InferenceServer(const Plan& plan, const Compute& compute,
                                 const InferenceOptions& options, int threads, Inbox& inbox)
    : inbox_(inbox), thread_([=, this] {
        UseThreads(threads);
        UseDevice(compute);
        const absl::Status status = Serve(plan, compute, options, inbox_);
        const std::scoped_lock lock(mutex_);
        status_ = status;
      }) {}

InferenceServer::~InferenceServer() {
  inbox_.queries().Close();
  thread_.join();
}

absl::Status InferenceServer::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

}  // namespace springbok
