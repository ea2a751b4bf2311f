#include "ingest/kafka/java.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

namespace frazil::kafka {
namespace {

constexpr std::string_view kPemBegin = "-----BEGIN ";
constexpr std::string_view kPemDashes = "-----";
constexpr int64_t kLargestStore = 4 * kMB;

// A store's type is told from its bytes, as Java too reads PKCS #12 under the name JKS.
constexpr std::array kUnneeded = {
    "key.deserializer",     "value.deserializer",
    "key.serializer",       "value.serializer",
    "max.poll.records",     "schema.registry.url",
    "basic.auth.user.info", "basic.auth.credentials.source",
    "ssl.truststore.type",  "ssl.keystore.type",
    "ssl.protocol",
};

// The words of a JAAS entry, without the quotes, '=' and ';' around them.
std::vector<std::string> jaas_words(std::string_view text) {
  const auto separates = [](char c) { return is_space(c) || c == '=' || c == ';'; };
  std::vector<std::string> words;
  for (size_t at = 0; at < text.size();) {
    if (separates(text[at])) {
      ++at;
      continue;
    }
    std::string& word = words.emplace_back();
    if (text[at] != '"' && text[at] != '\'') {
      while (at < text.size() && !separates(text[at])) word += text[at++];
      continue;
    }
    const char quote = text[at++];
    for (; at < text.size() && text[at] != quote; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      word += text[at];
    }
    if (at++ == text.size()) fail(ErrorKind::usage, "sasl.jaas.config has a quote that never ends");
  }
  return words;
}

void translate_jaas(Properties& properties) {
  const auto entry = take(properties, "sasl.jaas.config");
  if (!entry) return;
  const std::vector<std::string> words = jaas_words(*entry);
  if (words.empty() ||
      !(words[0].ends_with(".PlainLoginModule") || words[0].ends_with(".ScramLoginModule"))) {
    fail(ErrorKind::usage,
         "sasl.jaas.config is understood for PlainLoginModule and ScramLoginModule only; for "
         "Kerberos set sasl.kerberos.principal and sasl.kerberos.keytab, and for OAuth set "
         "sasl.oauthbearer.method=oidc with its client.id, client.secret and token.endpoint.url");
  }

  Properties login;
  for (size_t name = 2; name + 1 < words.size(); name += 2) login[words[name]] = words[name + 1];
  if (words.size() != 6 || !login.contains("username") || !login.contains("password")) {
    fail(ErrorKind::usage,
         R"(sasl.jaas.config must have just the form MODULE required username="U" password="P";)");
  }
  properties.try_emplace("sasl.username", login["username"]);
  properties.try_emplace("sasl.password", login["password"]);
}

// PEM in a properties file has lost its line breaks, which OpenSSL needs.
std::string restore_pem_lines(std::string_view text) {
  constexpr int kLineLength = 64;
  std::string pem;
  int column = 0;
  while (!text.empty()) {
    if (text.starts_with(kPemDashes)) {
      const size_t close = text.find(kPemDashes, kPemDashes.size());
      const size_t length =
          close == std::string_view::npos ? text.size() : close + kPemDashes.size();
      pem += fmt::format("{}{}\n", column > 0 ? "\n" : "", text.substr(0, length));
      column = 0;
      text.remove_prefix(length);
      continue;
    }
    if (!is_space(text.front())) {
      pem += text.front();
      column = (column + 1) % kLineLength;
      if (column == 0) pem += '\n';
    }
    text.remove_prefix(1);
  }
  return pem;
}

// The bytes of a PEM or PKCS #12 file.
std::string read_store(std::string_view setting, const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(kLargestStore, '\0');
  file.read(bytes.data(), kLargestStore);
  if (!file.is_open() || file.bad()) fail_errno(fmt::format("read {}", setting), path);
  bytes.resize(file.gcount());
  if (bytes.starts_with("\xFE\xED\xFE\xED") || bytes.starts_with("\xCE\xCE\xCE\xCE")) {
    fail(ErrorKind::usage,
         "{} {} is a JKS store, which only Java reads; convert it with: keytool -importkeystore "
         "-srckeystore {} -destkeystore store.p12 -deststoretype PKCS12",
         setting, path, path);
  }
  return bytes;
}

void translate_stores(Config& config) {
  Properties& properties = config.properties;
  for (const auto& [java, ours] : {std::pair{"ssl.truststore.certificates", "ssl.ca.pem"},
                                   {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
                                   {"ssl.keystore.key", "ssl.key.pem"}}) {
    if (const auto pem = take(properties, java)) properties[ours] = restore_pem_lines(*pem);
  }

  config.trust_store_password = take(properties, "ssl.truststore.password").value_or("");
  if (const auto path = take(properties, "ssl.truststore.location")) {
    std::string bytes = read_store("ssl.truststore.location", *path);
    if (bytes.empty() || bytes.contains(kPemBegin)) {
      properties["ssl.ca.location"] = *path;
    } else {
      config.trust_store = std::move(bytes);
    }
  }

  if (const auto path = take(properties, "ssl.keystore.location")) {
    if (read_store("ssl.keystore.location", *path).contains(kPemBegin)) {
      properties["ssl.key.location"] = properties["ssl.certificate.location"] = *path;
    } else {
      properties["ssl.keystore.location"] = *path;
    }
  }
}

}  // namespace

void translate_java_settings(Config& config) {
  Properties& properties = config.properties;
  for (const char* name : kUnneeded) {
    if (take(properties, name)) log::debug("the Kafka setting {} is not needed", name);
  }

  if (const auto versions = take(properties, "ssl.enabled.protocols");
      versions && !versions->contains("TLSv1.2")) {
    fail(ErrorKind::usage,
         "ssl.enabled.protocols={} cannot be enforced: the newest of TLS 1.2 and 1.3 that the "
         "broker offers is used; remove the setting",
         *versions);
  }
  if (const auto check = properties.find("ssl.endpoint.identification.algorithm");
      check != properties.end() && check->second.empty()) {
    check->second = "none";
  }

  translate_jaas(properties);
  translate_stores(config);

  for (const auto& [name, value] : properties) {
    if (name.ends_with(".class") || name.ends_with(".classes")) {
      fail(ErrorKind::usage,
           "the Kafka setting {} names a Java class, which Frazil cannot load; remove it, and use "
           "librdkafka's settings for the same job",
           name);
    }
  }
}

}  // namespace frazil::kafka
