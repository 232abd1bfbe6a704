#include "proto/spec_codec.h"

namespace springbok {

wire::Spec EncodeSpec(const Spec& spec) {
  wire::Spec message;
  for (const ObservationSpec& observation : spec.observations) {
    wire::Spec::Observation& out = *message.add_observations();
    out.set_name(observation.name);
    out.set_kind(static_cast<int>(observation.kind));
    out.mutable_shape()->Assign(observation.shape.begin(), observation.shape.end());
    out.set_stack(observation.stack);
    out.set_vocabulary(observation.vocabulary);
  }
  for (const HeadSpec& head : spec.heads) {
    wire::Spec::Head& out = *message.add_heads();
    out.set_name(head.name);
    out.set_kind(static_cast<int>(head.kind));
    out.set_size(head.size);
    out.set_mask(head.mask);
    out.set_table(head.table);
    out.set_grid(head.grid);
    out.mutable_used_with()->Assign(head.used_with.begin(), head.used_with.end());
    out.mutable_bounds()->Assign(head.bounds.begin(), head.bounds.end());
  }
  return message;
}

absl::StatusOr<Spec> DecodeSpec(const wire::Spec& message) {
  Spec spec;
  for (const wire::Spec::Observation& in : message.observations()) {
    spec.observations.push_back({in.name(),
                                 static_cast<ObservationKind>(in.kind()),
                                 {in.shape().begin(), in.shape().end()},
                                 in.stack(),
                                 in.vocabulary()});
  }
  for (const wire::Spec::Head& in : message.heads()) {
    spec.heads.push_back({in.name(),
                          static_cast<HeadKind>(in.kind()),
                          in.size(),
                          in.mask(),
                          {in.used_with().begin(), in.used_with().end()},
                          in.table(),
                          in.grid(),
                          {in.bounds().begin(), in.bounds().end()}});
  }
  SB_RETURN_IF_ERROR(Validate(spec));
  return spec;
}

}  // namespace springbok
