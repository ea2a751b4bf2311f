#include "engine/time_zone.h"

#include <duckdb/function/cast/cast_function_set.hpp>
#include <duckdb/main/client_context.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

namespace frazil::engine {
namespace {

using duckdb::LogicalTypeId;

bool is_set_to(duckdb::ClientContext& context, const std::string& name, std::string_view wanted) {
  duckdb::Value value;
  return context.TryGetCurrentSetting(name, value) && value.ToString() == wanted;
}

bool reads_table(const duckdb::LogicalOperator& plan) {
  if (plan.type == duckdb::LogicalOperatorType::LOGICAL_GET &&
      plan.Cast<duckdb::LogicalGet>().function.name == "iceberg_scan")
    return true;
  return std::ranges::any_of(plan.children, [](const auto& child) { return reads_table(*child); });
}

// An instant is stored as its time in UTC, so it can take the casts of a timestamp without a zone.
class UtcCasts : public duckdb::LogicalOperatorVisitor {
 public:
  explicit UtcCasts(duckdb::ClientContext& context) : context_(context) {}

 protected:
  duckdb::unique_ptr<duckdb::Expression> VisitReplace(
      duckdb::BoundCastExpression& cast, duckdb::unique_ptr<duckdb::Expression>*) override {
    if (cast.child->return_type.id() == LogicalTypeId::TIMESTAMP_TZ &&
        cast.return_type.id() == LogicalTypeId::DATE) {
      duckdb::GetCastFunctionInput input(context_);
      cast.bound_cast = duckdb::CastFunctionSet::Get(context_).GetCastFunction(
          LogicalTypeId::TIMESTAMP, cast.return_type, input);
    }
    return nullptr;
  }

 private:
  duckdb::ClientContext& context_;
};

}  // namespace

bool is_in_utc(duckdb::ClientContext& context) {
  return is_set_to(context, "TimeZone", "UTC") && is_set_to(context, "Calendar", "gregorian");
}

void register_utc_casts(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input,
                                       duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
    // Only a plan that reads our tables is bound again each time that it runs, in the zone of then.
    if (is_in_utc(input.context) && reads_table(*plan))
      UtcCasts(input.context).VisitOperator(*plan);
  };
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace frazil::engine
