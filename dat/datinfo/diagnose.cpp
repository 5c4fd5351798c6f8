#include "dat/datinfo/diagnose.hpp"

#include <exception>

#include "dat/datinfo/probe.hpp"

namespace dat {
namespace {

void print_files(const Catalog& catalog, std::FILE* out) {
  for (const ConfFile& file : catalog.files()) {
    if (file.error) std::fprintf(out, "  cannot read %s\n", file.read_failure().c_str());
  }
  const ConfFile* file = catalog.file_in_use();
  std::fprintf(out, "  dat.conf in use: %s\n", file ? file->path.c_str() : "none");
}

void print_working_adapters(const Catalog& catalog, std::FILE* out) {
  std::string working;
  for (const std::string& name : adapter_names(catalog)) {
    if (probe(name).opened) working += (working.empty() ? "" : ", ") + name;
  }
  std::fprintf(out, "  adapters that open: %s\n", working.empty() ? "none" : working.c_str());
}

}  // namespace

void explain_failed_open(const std::string& name, std::FILE* out) noexcept {
  try {
    for (const std::string& cause : probe(name).lines) std::fprintf(out, "  %s\n", cause.c_str());
    const Catalog catalog = Catalog::load();
    print_files(catalog, out);
    print_working_adapters(catalog, out);
  } catch (const std::exception& failure) {
    std::fprintf(out, "  cannot look for the cause: %s\n", failure.what());
  }
}

}  // namespace dat
