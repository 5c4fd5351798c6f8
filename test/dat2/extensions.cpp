// What is not offered says so and is refused; and the calls that take adapters by name.
#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

#include <map>

#include "test/support/fixtures.hpp"

namespace test {
namespace {

TEST_CASE("the attributes name the extension and its features", "[EXT-1][CL-43]") {
  Ia ia;
  CHECK(ia.limits.extension_supported == DAT_EXTENSION_IB);
  CHECK(ia.limits.extension_version == DAT_IB_EXTENSION_VERSION);
  DAT_PROVIDER_ATTR provider{};
  must(dat_ia_query(ia, nullptr, 0, nullptr, DAT_PROVIDER_FIELD_PROVIDER_SPECIFIC_ATTR, &provider));
  std::map<std::string, std::string> named;
  for (DAT_COUNT i = 0; i < provider.num_provider_specific_attr; ++i) {
    named[provider.provider_specific_attr[i].name] = provider.provider_specific_attr[i].value;
  }
  for (const char* feature : {DAT_IB_ATTR_FETCH_AND_ADD, DAT_IB_ATTR_CMP_AND_SWAP,
                              DAT_IB_ATTR_IMMED_DATA, DAT_IB_ATTR_UD}) {
    CHECK((named[feature] == "TRUE" || (ia.device() == "verbs" && named[feature] == "FALSE")));
  }
  CHECK(named["DAT_IB_RDMA_READ"] == "TRUE");
}

TEST_CASE("the operations that are not offered are refused, and harm nothing", "[EXT-3]") {
  Pair p;
  for (const DAT_RETURN result :
       {dat_ib_collective_free_member(p.client_ia, nullptr), dat_extension_op(p.client, 999)}) {
    CHECK(result == DAT_NOT_IMPLEMENTED);
  }
  check_error(dat_extension_op(nullptr, DAT_IB_UD_SEND_OP), DAT_INVALID_HANDLE,
              DAT_INVALID_HANDLE1);
  expect_working(p.client, p.server);
}

TEST_CASE("an open query gives an adapter's attributes", "[EXT-4]") {
  DAT_HANDLE query = DAT_HANDLE_NULL;
  DAT_IA_ATTR limits{};
  const auto open = [&](std::string name, DAT_IA_ATTR* into) {
    return dat_ib_open_query(name.data(), &query, DAT_IA_FIELD_ALL, into, DAT_PROVIDER_FIELD_NONE,
                             nullptr);
  };
  check_error(open("no such adapter", &limits), DAT_PROVIDER_NOT_FOUND);
  check_bad_argument(open(adapter(), nullptr), 5);
  must(open(adapter(), &limits));
  CHECK(limits.adapter_name == adapter());
  must(dat_ib_close_query(query));
  check_error(dat_ib_close_query(query), DAT_INVALID_HANDLE);
}

TEST_CASE("no adapter stands in for another", "[NEW-7]") {
  std::string name = adapter();
  char local[] = "local";
  char unknown[] = "no such adapter";
  DAT_HA_RELATIONSHIP answer = DAT_HA_UNKNOWN;
  must(dat_registry_providers_related(name.data(), local, &answer));
  CHECK(answer == DAT_HA_FALSE);
  check_error(dat_registry_providers_related(local, unknown, &answer), DAT_PROVIDER_NOT_FOUND);
  check_bad_argument(dat_registry_providers_related(local, nullptr, &answer), 2);
  check_bad_argument(dat_registry_providers_related(local, local, nullptr), 3);
}

TEST_CASE("the new results can be put into words", "[V2-10][EXT-6]") {
  const char* type = nullptr;
  const char* subtype = nullptr;
  must(dat_strerror(DAT_CLASS_ERROR | DAT_PORT_IN_USE | DAT_INVALID_HANDLE_CSP, &type, &subtype));
  CHECK(std::string(type) + " " + subtype == "DAT_PORT_IN_USE DAT_INVALID_HANDLE_CSP");
  must(dat_strerror_extension(DAT_IB_ERR, &type));
  CHECK(std::string(type) == "DAT_IB_ERR");
  must(dat_strerror_extension(static_cast<DAT_IB_RETURN>(DAT_NOT_IMPLEMENTED), &type));
  CHECK(std::string(type) == "DAT_NOT_IMPLEMENTED");
  must(dat_strerror_ext_status(DAT_IB_OP_ERR, &type));
  CHECK(std::string(type) == "DAT_IB_OP_ERR");
  CHECK(dat_strerror_ext_status(DAT_IB_COLL_COMP_ERR, &type) == DAT_INVALID_PARAMETER);
}

}  // namespace
}  // namespace test
