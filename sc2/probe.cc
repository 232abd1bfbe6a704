#include "sc2/probe.h"

#include "absl/strings/ascii.h"
#include "sc2/session.h"

namespace springbok::sc2 {
namespace {

absl::StatusOr<ProbeResult> Look(Session& session, const std::string& map) {
  Client& client = session.client();
  ProbeResult found = {session.version().game_version(), session.version().base_build()};
  found.created = client.status() != api::in_game && client.status() != api::in_replay;
  if (found.created) {
    SB_RETURN_IF_ERROR(session.CreateAndJoin(map, /*seed=*/1).status());
  }

  api::Request request;
  request.mutable_game_info();
  SB_ASSIGN_OR_RETURN(const api::Response* reply, client.Call(request));
  const api::StartRaw& raw = reply->game_info().start_raw();
  const api::RectangleI& area = raw.playable_area();
  found.map_name = reply->game_info().map_name();
  found.map_size = {raw.map_size().x(), raw.map_size().y()};
  found.playable_area = {area.p0().x(), area.p0().y(), area.p1().x(), area.p1().y()};

  request.mutable_observation();
  SB_ASSIGN_OR_RETURN(reply, client.Call(request));
  const api::Observation& observation = reply->observation().observation();
  found.game_loop = observation.game_loop();
  found.units = {{"self", {}}, {"ally", {}}, {"enemy", {}}, {"neutral", {}}};
  for (const api::Unit& unit : observation.raw_data().units()) {
    ++found.units[absl::AsciiStrToLower(api::Alliance_Name(unit.alliance()))][unit.unit_type()];
  }
  return found;
}

}  // namespace

absl::StatusOr<ProbeResult> Probe(const Sc2Options& options, const std::string& map) {
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports, ParsePorts(options.ports));
  Session session(options, ports.empty() ? std::nullopt : std::optional(ports[0]));
  SB_RETURN_IF_ERROR(session.CheckFiles(map));
  SB_RETURN_IF_ERROR(session.Connect());
  absl::StatusOr<ProbeResult> found = Look(session, map);
  return found.ok() ? found : session.Explain(found.status());
}

}  // namespace springbok::sc2
