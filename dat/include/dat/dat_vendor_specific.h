/* The place that DAT reserves for a vendor's additions to dat.h. There are none. */
#ifndef DAT_VENDOR_SPECIFIC_H
#define DAT_VENDOR_SPECIFIC_H

#endif
