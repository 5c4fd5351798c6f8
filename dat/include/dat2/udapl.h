/* <dat/udapl.h> as DAT 2.0 has it. */
#include <dat2/udat_config.h>

#include <dat/udapl.h>
