// The limit test (-T L): creates objects of one kind until the provider refuses, then frees them.

#include <algorithm>
#include <cinttypes>
#include <deque>

#include "dapltest/fixture.hpp"
#include "dapltest/run.hpp"

namespace dapltest {
namespace {

/// One kind's run. Its objects are spread over `-w` fixtures.
class Probe {
 public:
  Probe(const std::string& adapter, const LimitTest& test) : most_(test.most) {
    for (uint32_t index = 0; index < test.width; ++index) fixtures_.emplace_back(adapter);
  }

  void ias() {
    fill<IaHandle>("IAs opened", [](Fixture& fixture, IaHandle& ia) {
      DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
      return open_ia(ia, fixture.adapter.name(), 8, async_evd);
    });
  }

  void pzs() {
    fill<PzHandle>("PZs created", [](Fixture& fixture, PzHandle& pz) {
      return pz.create(dat_pz_create, fixture.ia());
    });
  }

  void cnos() {
    fill<CnoHandle>("CNOs created", [](Fixture& fixture, CnoHandle& cno) {
      return cno.create(dat_cno_create, fixture.ia(), DAT_OS_WAIT_PROXY_AGENT{});
    });
  }

  void evds() {
    const auto flags =
        static_cast<DAT_EVD_FLAGS>(DAT_EVD_DTO_FLAG | DAT_EVD_CR_FLAG | DAT_EVD_RMR_BIND_FLAG);
    fill<EvdHandle>("EVDs created", [&](Fixture& fixture, EvdHandle& evd) {
      return evd.create(dat_evd_create, fixture.ia(), 8, DAT_HANDLE_NULL, flags);
    });
  }

  void eps() {
    fill<EpHandle>("EPs created",
                   [](Fixture& fixture, EpHandle& ep) { return fixture.create_ep(ep); });
  }

  void rsps() {
    struct Reserved {
      EpHandle ep;
      RspHandle rsp;
    };
    fill<Reserved>("RSPs created", [&](Fixture& fixture, Reserved& reserved) {
      const DAT_RETURN result = fixture.create_ep(reserved.ep);
      if (result != DAT_SUCCESS) return result;
      return fixture.create_rsp(reserved.rsp, reserved.ep, next_qualifier_);
    });
  }

  void psps() {
    fill<PspHandle>("PSPs created", [&](Fixture& fixture, PspHandle& psp) {
      return fixture.create_psp(psp, next_qualifier_);
    });
  }

  void lmrs() {
    std::vector<std::byte> page(Fixture::kPage);
    fill<LmrHandle>("LMRs created", [&](Fixture& fixture, LmrHandle& lmr) {
      return register_memory(lmr, fixture.adapter, fixture.pz, page.data(), page.size());
    });
  }

  void receives() {
    std::vector<Buffer> pages;
    std::vector<EpHandle> eps;
    for (const Fixture& fixture : fixtures_) {
      DAT_EP_ATTR attributes = fixture.adapter.default_ep_attributes();
      attributes.max_recv_dtos =
          static_cast<DAT_COUNT>(std::min<int64_t>(most_, fixture.adapter.limits().max_dto_per_ep));
      pages.push_back(fixture.make_page());
      check(fixture.create_ep(eps.emplace_back(), &attributes), "dat_ep_create");
    }
    count("Receives posted", [&](size_t set) { return post_receive(eps[set], pages[set]); });
    for (const EpHandle& ep : eps) check(dat_ep_reset(ep), "dat_ep_reset");
  }

  void lmr_size() {
    const Fixture& fixture = fixtures_.front();
    const uint64_t limit = std::min<uint64_t>(1 << 30, fixture.adapter.limits().max_lmr_block_size);
    uint64_t largest = 0;
    for (uint64_t size = Fixture::kPage; size <= limit; size *= 2) {
      const std::unique_ptr<std::byte[]> memory(new (std::nothrow) std::byte[size]);
      LmrHandle lmr;
      if (!memory ||
          refused(register_memory(lmr, fixture.adapter, fixture.pz, memory.get(), size))) {
        break;
      }
      largest = size;
    }
    say(text("LimitTest: Largest LMR: %" PRIu64 " bytes", largest));
  }

 private:
  /// Running out is what the test is for. Any other error fails it.
  static bool refused(DAT_RETURN result) {
    if (has_type(result, DAT_INSUFFICIENT_RESOURCES) ||
        has_type(result, DAT_CONN_QUAL_UNAVAILABLE) || has_type(result, DAT_CONN_QUAL_IN_USE)) {
      say("LimitTest: refused with " + describe_return(result));
      return true;
    }
    check(result, "creating an object");
    return false;
  }

  template <class Attempt>
  void count(const char* label, Attempt attempt) {
    uint32_t made = 0;
    while (made < most_ && !refused(attempt(made % fixtures_.size()))) ++made;
    say(text("LimitTest: %s: %u", label, made));
  }

  template <class Object, class Create>
  void fill(const char* label, Create create) {
    std::deque<Object> objects;
    count(label, [&](size_t set) { return create(fixtures_[set], objects.emplace_back()); });
  }

  const uint32_t most_;
  std::deque<Fixture> fixtures_;
  DAT_CONN_QUAL next_qualifier_ = Fixture::kFirstQualifier;
};

struct Kind {
  const char* name;
  void (Probe::*run)();
};

constexpr Kind kKinds[] = {
    {"limit_ia", &Probe::ias},         {"limit_pz", &Probe::pzs},
    {"limit_cno", &Probe::cnos},       {"limit_evd", &Probe::evds},
    {"limit_ep", &Probe::eps},         {"limit_rsp", &Probe::rsps},
    {"limit_psp", &Probe::psps},       {"limit_lmr", &Probe::lmrs},
    {"limit_rpost", &Probe::receives}, {"limit_size_lmr", &Probe::lmr_size},
};

}  // namespace

void run(const Options& options, const LimitTest& test) {
  for (const std::string& name : test.kinds) {
    if (std::none_of(std::begin(kKinds), std::end(kKinds),
                     [&](const Kind& kind) { return name == kind.name; })) {
      throw BadCommand("there is no limit test '" + name + "'");
    }
  }
  Adapter(options.adapter).trace_limits();
  for (const Kind& kind : kKinds) {
    if (!test.kinds.empty() && std::count(test.kinds.begin(), test.kinds.end(), kind.name) == 0) {
      continue;
    }
    trace(text("LimitTest: starting %s", kind.name));
    Probe probe(options.adapter, test);
    (probe.*kind.run)();
  }
}

}  // namespace dapltest
