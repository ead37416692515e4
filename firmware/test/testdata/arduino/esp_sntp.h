#pragma once

enum sntp_sync_status_t { SNTP_SYNC_STATUS_RESET, SNTP_SYNC_STATUS_COMPLETED };

extern "C" sntp_sync_status_t sntp_get_sync_status(void);
