#pragma once

namespace frazil {

/// How to read a date such as 01/02/2001. While it is `unknown`, such a date is refused.
enum class DateOrder { unknown, day_first, month_first };

}  // namespace frazil
