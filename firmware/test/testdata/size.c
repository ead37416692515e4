/* Takes the address of every public function, so that none is left out or
 * simplified for the settings of one program. */
#include "stagger.h"

typedef void (*function)(void);

const function api[] = {
    (function)stagger_begin,       (function)stagger_check,        (function)stagger_check_task,
    (function)stagger_due,         (function)stagger_open,         (function)stagger_failed,
    (function)stagger_retry_after, (function)stagger_fetched,      (function)stagger_cold_boot,
    (function)stagger_wake_in,     (function)stagger_requested,    (function)stagger_next_wake_ms,
    (function)stagger_sleep_ms,    (function)stagger_offset_ms,    (function)stagger_header_sleep_ms,
};
