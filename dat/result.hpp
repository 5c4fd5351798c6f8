// Making and naming a DAT_RETURN.
#pragma once

#include <dat/udat.h>

#include <string>

namespace dat {

constexpr DAT_RETURN error(DAT_RETURN_TYPE type, DAT_RETURN_SUBTYPE subtype = DAT_NO_SUBTYPE) {
  return DAT_CLASS_ERROR | static_cast<DAT_UINT32>(type) | static_cast<DAT_UINT32>(subtype);
}

/// "DAT_INVALID_HANDLE (DAT_INVALID_HANDLE_EP)".
inline std::string describe(DAT_RETURN result) {
  const char* type = nullptr;
  const char* subtype = nullptr;
  dat_strerror(result, &type, &subtype);
  return *subtype ? std::string(type) + " (" + subtype + ")" : type;
}

}  // namespace dat
