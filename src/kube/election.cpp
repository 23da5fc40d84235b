#include "kube/election.hpp"

#include "base/log.hpp"
#include "kube/resource.hpp"

namespace refit::kube {
namespace {

// A Lease's times need exactly six fractional digits.
std::string format_micro_time(Instant time) {
  std::string text = format_time(time);
  return text.insert(text.size() - 1, fmt::format(".{:03}000", time.time_since_epoch().count() % 1000));
}

}  // namespace

Election::Election(Transport& transport, Clock& clock, Candidacy candidacy, Handlers handlers)
    : transport_(transport), clock_(clock), candidacy_(std::move(candidacy)), handlers_(std::move(handlers)) {
  read();
}

void Election::read() {
  send(get(lease_path()), [this](const Result<Response>& answer) { on_read(answer); });
}

void Election::on_read(const Result<Response>& answer) {
  const auto lease = body_of(answer);
  if (!lease && lease.error().kind != ErrorKind::NotFound) return retry(lease.error());
  if (lease) {
    observe(*lease);
  } else {
    lease_ = nullptr;  // Deleting the Lease does not stop its holder, so a rival's term runs on.
  }
  if (!rival_term_) return claim();
  if (leading_) return lose(fmt::format("{} holds it now", holder()));
  pending_ = clock_.after(candidacy_.retry_period, [this] { read(); });
}

// A rival's term is timed on our own clock, from when we see its record change. Its timestamps are never
// read.
void Election::observe(const json::value& lease) {
  const JsonView spec = JsonView(lease)["spec"];
  const bool changed = spec.value() != JsonView(lease_)["spec"].value();
  const bool new_holder = spec["holderIdentity"].text() != holder();
  lease_ = lease;
  if (holder().empty() || holder() == candidacy_.identity) return rival_term_.reset();
  if (new_holder) log::info("{} holds the Lease {}", holder(), candidacy_.lease);
  if (!changed) return;
  const std::chrono::seconds term(spec["leaseDurationSeconds"].integer(candidacy_.lease_duration.count()));
  rival_term_ = clock_.after(term, [this] { rival_term_.reset(); });
}

void Election::claim() {
  json::object lease = JsonView(lease_).object();
  json::object& spec = object_at(lease, {"spec"});
  const std::string now = format_micro_time(clock_.now());
  if (holder() != candidacy_.identity) {
    spec["holderIdentity"] = candidacy_.identity;
    spec["acquireTime"] = now;
    spec["leaseTransitions"] =
        lease_.is_null() ? 0 : JsonView(lease_)["spec"]["leaseTransitions"].integer() + 1;
  }
  spec["renewTime"] = now;
  spec["leaseDurationSeconds"] = candidacy_.lease_duration.count();
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";
  object_at(lease, {"metadata"})["name"] = candidacy_.lease;

  // Rivals may see the write long before we see its reply, so our term counts from the sending.
  next_deadline_ = clock_.after(candidacy_.renew_deadline, [this] {
    if (!leading_) return retry({ErrorKind::Unavailable, "the reply came too late"});
    lose(fmt::format("it was not renewed within {}{}{}", format_duration(candidacy_.renew_deadline),
                     last_error_.empty() ? "" : ": ", last_error_));
  });
  send(lease_.is_null() ? create(leases.collection_path(candidacy_.ns), lease) : update(lease_path(), lease),
       [this](const Result<Response>& answer) { on_claimed(answer); });
}

void Election::on_claimed(const Result<Response>& answer) {
  const auto lease = body_of(answer);
  if (!lease) return retry(lease.error());
  observe(*lease);
  last_error_.clear();
  deadline_ = std::move(next_deadline_);
  pending_ = clock_.after(candidacy_.retry_period, [this] { claim(); });
  if (!std::exchange(leading_, true)) handlers_.won();
}

// A failed claim may have been applied, or have lost to a rival's, so a read always comes next.
void Election::retry(const Error& error) {
  if (error.message != last_error_ && error.kind != ErrorKind::Conflict) {
    log::warn("Lease {}/{}: {}", candidacy_.ns, candidacy_.lease, error.message);
  }
  last_error_ = error.message;
  next_deadline_.reset();
  pending_ =
      clock_.after(leading_ ? candidacy_.retry_period / 4 : candidacy_.retry_period, [this] { read(); });
}

void Election::lose(std::string_view why) {
  stop();
  handlers_.lost(why);
}

void Election::stop() {
  leading_ = false;
  for (auto* call : {&pending_, &rival_term_, &deadline_, &next_deadline_}) call->reset();
}

void Election::resign(std::move_only_function<void()> done) {
  stop();
  // Read first: a claim whose reply never came may have changed the version, or made the Lease ours.
  send(get(lease_path()), [this, done = std::move(done)](const Result<Response>& answer) mutable {
    lease_ = body_of(answer).value_or(nullptr);
    if (holder() != candidacy_.identity) return done();
    apply_merge_patch(lease_,
                      json::object{{"spec", json::object{{"holderIdentity", ""},
                                                         {"leaseDurationSeconds", 1},
                                                         {"renewTime", format_micro_time(clock_.now())}}}});
    send(update(lease_path(), lease_), [done = std::move(done)](const Result<Response>&) mutable { done(); });
  });
}

void Election::send(Request request, ResponseHandler done) {
  request.timeout = candidacy_.renew_deadline * 2 / 5;  // Leaves time for another try, on a new connection.
  pending_ = transport_.send(std::move(request), std::move(done));
}

std::string_view Election::holder() const { return JsonView(lease_)["spec"]["holderIdentity"].text(); }

std::string Election::lease_path() const { return leases.path(candidacy_.ns, candidacy_.lease); }

}  // namespace refit::kube
