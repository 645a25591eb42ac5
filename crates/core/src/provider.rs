//! Why a model call failed. The HTTP status alone misleads: a socket has none, a refusal comes with 200, Gemini
//! answers a bad key with 400, and 429 means both "slow down" and "your plan is used up".

use agents_base::named_enum;
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

/// A limit that lifts later than this is no passing rate limit.
const PASSING_MILLIS: u64 = 15 * 60_000;

named_enum!(Trouble {
    BadKey = "bad_key",
    SignInExpired = "sign_in_expired",
    RateLimit = "rate_limit",
    UsageLimit = "usage_limit",
    Outage = "outage",
    Refusal = "refusal",
    UnsupportedModel = "unsupported_model",
    Overflow = "overflow",
    /// One request is more than the account may send in a minute, so no wait helps.
    TooLarge = "too_large",
    /// The provider would not take the request, for a cause that we cannot name.
    Rejected = "rejected",
});

/// What Pi saw of a failed call, beside its error message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Signs {
    /// The error in the response's stream, as JSON text.
    pub event: String,
    /// The response's headers about limits, a line each.
    pub headers: String,
    /// Why the model stopped, in the provider's own word.
    pub stop: String,
    /// Pi's own verdicts on the message.
    pub retryable: bool,
    pub overflow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Failure {
    pub trouble: Trouble,
    /// Absent when no response came, or when it was no error.
    pub status: Option<u16>,
    /// When the provider said that its limit lifts.
    pub resets_at: Option<u64>,
}

const NETWORK: &str = r"fetch failed|econn|etimedout|enotfound|eai_again|timed? ?out|network|status 5\d\d|\(5\d\d\)";
const SIGN_IN: &str =
    r"refresh failed|failed to refresh|invalid_grant|token.{0,20}(expired|revoked|invalidated)|re-?authenticate";
const BAD_KEY: &str = r"api.?key.{0,12}(not valid|invalid|expired)|(invalid|incorrect|no) (x-)?api.?key|invalid_api_key|authentication_error|unauthenticated|extract accountid";
const PER_MINUTE: &str = r"per.?min|\(rpm\)|\(tpm\)";
const PER_DAY: &str = r"per.?day|\(rpd\)|\(tpd\)|limit: 0\b";
/// The codes that providers give a plan that is used up.
const USED_UP_CODE: &str =
    r#"usage_limit_reached|usage_not_included|insufficient_quota|unified-status: rejected|"1308""#;
const USED_UP: &str = r"usage.?limit|insufficient.(quota|credits|balance|funds)|credit balance|billing|out of (budget|extra usage)|(key|spend(ing)?) (limit|cap)|allowance|available balance|free (allocated )?quota";
/// Alibaba's limit on tokens in a minute, which it gives OpenAI's code for a plan that is used up.
const ALLOCATION: &str = r"allocat(ed |ion)quota";
/// Z.AI gives Beijing's time, and names no zone.
const BEIJING_MILLIS: u64 = 8 * 3_600_000;
const RATE: &str = r"rate.?limit|too many requests|throttl|slow_down|resource_exhausted";
const MODEL: &str = r"model_not_found|not_found_error|unknown model|invalid model|no endpoints found|access to model|models?\b.{0,80}(not (supported|found|available)|does not exist|deprecated)|unsupported.model";
const REFUSAL: &str = r"refus(al|ed to)|content.?(filter|policy)|invalid_prompt|usage polic|flagged|cyber_policy|\b(safety|sensitive|prohibited_content|blocklist|recitation|spii)\b";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("our patterns are valid")
}

impl Failure {
    pub fn classify(status: Option<u16>, message: &str, signs: &Signs, now: u64) -> Self {
        let said = format!("{message}\n{}\n{}\n{}", signs.event, signs.stop, signs.headers).to_lowercase();
        // A link to the page on quotas comes with every kind of error.
        let said = pattern(r#"https?://[^\s"]+"#).replace_all(&said, "");
        let says = |text: &str| pattern(text).is_match(&said);
        let in_event = || pattern(r#""status(?:_code)?":(\d{3})\b"#).captures(&signs.event)?[1].parse().ok();
        let status = status.filter(|status| *status >= 300).or_else(in_event);
        let resets_at = reset_time(&said, now);
        let is_limited = status == Some(429) || says(RATE) && status.is_none();
        let is_passing = (says(PER_MINUTE) && !says(PER_DAY)) || (says(ALLOCATION) && !says("free"));
        let lasts = says(PER_DAY) || resets_at.is_some_and(|at| at > now + PASSING_MILLIS);
        // The status comes first, then the code and the headers, and the words last.
        let trouble = match status {
            _ if is_limited && says("request too large") => Trouble::TooLarge,
            Some(429) if is_passing => Trouble::RateLimit,
            Some(429) if says(USED_UP_CODE) || lasts => Trouble::UsageLimit,
            Some(429) if says(r"retry-after: ?\d") || !says(USED_UP) => Trouble::RateLimit,
            Some(402 | 429) => Trouble::UsageLimit,
            _ if signs.overflow => Trouble::Overflow,
            Some(408 | 500..) => Trouble::Outage,
            Some(401) if !says(SIGN_IN) => Trouble::BadKey,
            None if says(SIGN_IN) && says(NETWORK) => Trouble::Outage,
            _ if says(SIGN_IN) => Trouble::SignInExpired,
            _ if says(BAD_KEY) => Trouble::BadKey,
            _ if is_limited && is_passing => Trouble::RateLimit,
            _ if says(USED_UP_CODE) || says(USED_UP) || (is_limited && lasts) => Trouble::UsageLimit,
            _ if is_limited => Trouble::RateLimit,
            _ if says("quota") => Trouble::UsageLimit,
            _ if says(MODEL) => Trouble::UnsupportedModel,
            _ if says(REFUSAL) => Trouble::Refusal,
            Some(403) => Trouble::BadKey,
            None if signs.retryable => Trouble::Outage,
            _ => Trouble::Rejected,
        };
        // A daily quota's hint to retry in some seconds is that of the minute's.
        let resets_at = resets_at.filter(|at| !says(PER_DAY) || *at > now + PASSING_MILLIS);
        Self { trouble, status, resets_at: resets_at.filter(|_| trouble.is_limit()) }
    }
}

fn reset_time(said: &str, now: u64) -> Option<u64> {
    let found = |text: &str| pattern(text).captures(said).map(|parts| parts[1].to_owned());
    let epoch =
        || found(r#"(?:resets_at"|unified-reset): ?(\d{10})\b"#)?.parse::<u64>().ok().map(|seconds| seconds * 1000);
    let date = || {
        let text = found(r"(?:regain access on|will reset at) (\d{4}-\d\d-\d\d(?: at)? \d\d:\d\d)")?.replace(" at", "");
        let time = humantime::parse_rfc3339_weak(&format!("{text}:00")).ok()?;
        let zone = if pattern(r"\b1308\b").is_match(said) { BEIJING_MILLIS } else { 0 };
        (time.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis() as u64).checked_sub(zone)
    };
    let seconds = || found(r#"(?:resets_in_seconds"|retry-after): ?(\d{1,8})\b"#).map(|seconds| format!("{seconds}s"));
    let spoken = || {
        found(
            r"(?:try again|retry|resets?) (?:in|after) ~?((?:[\d.]+ ?(?:ms|min(?:ute)?s?|hours?|days?|sec(?:ond)?s?|[dhms]) ?)+)",
        )
    };
    let after = |span: String| {
        let whole = pattern(r"\.\d*").replace_all(&span, "").replace(' ', "");
        Some(now.saturating_add(humantime::parse_duration(&whole).ok()?.as_millis() as u64))
    };
    let time = epoch().or_else(|| after(seconds()?)).or_else(date).or_else(|| after(spoken()?));
    time.filter(|at| *at < now.saturating_add(agents_base::limits::MOST_SECONDS * 1000))
}

impl Trouble {
    /// Whether the same request may work in a moment.
    pub fn can_pass(self) -> bool {
        matches!(self, Self::RateLimit | Self::Outage)
    }

    pub fn is_limit(self) -> bool {
        matches!(self, Self::RateLimit | Self::UsageLimit)
    }

    /// For a run of release 0.1, which kept no more.
    pub fn of_status(status: Option<u16>) -> Self {
        Failure::classify(status, "", &Signs { retryable: true, ..Signs::default() }, 0).trouble
    }
}

#[cfg(test)]
mod tests {
    use super::Trouble::*;
    use super::*;

    const NOW: u64 = 1_800_000_000_000;

    #[test]
    fn each_providers_errors_get_their_true_cause() {
        let quota = "You exceeded your current quota, please check your plan and billing details.";
        let (minute, day) = (
            format!("{quota} Please retry in 34.5s. RequestsPerMinutePerProject"),
            format!("{quota} Please retry in 9s. RequestsPerDayPerProject"),
        );
        let cases = [
            (401, r#"401 {"error":{"type":"authentication_error","message":"invalid x-api-key"}}"#, BadKey, None),
            (400, "API key not valid. Please pass a valid API key. API_KEY_INVALID", BadKey, None),
            (403, "Forbidden", BadKey, None),
            (0, "OAuth refresh failed for openai-codex: invalid_grant", SignInExpired, None),
            (401, "OAuth token has expired.", SignInExpired, None),
            (0, "OAuth refresh failed for anthropic: fetch failed", Outage, None),
            (
                429,
                "Rate limit reached on tokens per min (TPM). Please try again in 1m2.5s. Add billing",
                RateLimit,
                Some(62),
            ),
            (429, "Resource has been exhausted (e.g. check quota).", RateLimit, None),
            (429, &minute, RateLimit, Some(34)),
            (429, &day, UsageLimit, None),
            (429, &format!("{quota} insufficient_quota"), UsageLimit, None),
            (429, "You have hit your ChatGPT usage limit (plus plan). Try again in ~90 min.", UsageLimit, Some(5400)),
            (429, "rate_limit_error\nretry-after: 7200", UsageLimit, Some(7200)),
            (400, "Your credit balance is too low to access the Anthropic API.", UsageLimit, None),
            (
                400,
                "You have reached your specified API usage limits. You will regain access on 2027-01-15 at 09:00 UTC.",
                UsageLimit,
                Some(3600),
            ),
            (
                429,
                "Exceeded the token rate limit. See https://aka.ms/oai/quotaincrease\nretry-after: 1",
                RateLimit,
                Some(1),
            ),
            (429, "Check your billing and quota\nretry-after: 2", RateLimit, Some(2)),
            (429, r#"{"code":"insufficient_quota","message":"Allocated quota exceeded"}"#, RateLimit, None),
            (429, "Free allocated quota exceeded.", UsageLimit, None),
            (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000", TooLarge, None),
            (403, "Key limit exceeded (total limit). Manage it at https://openrouter.ai/keys", UsageLimit, None),
            (
                429,
                r#"{"code":"1308","message":"Your limit will reset at 2027-01-15 17:00:00"}"#,
                UsageLimit,
                Some(3600),
            ),
            (429, "{\"code\":\"1308\"} will reset at 2027-01-15 17:00:00\nretry-after: 3590", UsageLimit, Some(3590)),
            (500, "The service that checks for an invalid API key is down", Outage, None),
            (402, "Payment required", UsageLimit, None),
            (529, "overloaded_error", Outage, None),
            (503, "The model is not available right now; our quota service is down", Outage, None),
            (400, "The 'x' model is not supported when using Codex with a ChatGPT account.", UnsupportedModel, None),
            (404, r#"{"type":"not_found_error","message":"model: x"}"#, UnsupportedModel, None),
            (403, "Project p does not have access to model x", UnsupportedModel, None),
            (200, "Provider stopped with: PROHIBITED_CONTENT", Refusal, None),
            (200, "Provider finish_reason: content_filter", Refusal, None),
            (400, "messages.1: unexpected field", Rejected, None),
            (200, "Something that Pi does not think will pass", Rejected, None),
        ];
        for (status, message, trouble, seconds) in cases {
            let failure = Failure::classify(Some(status).filter(|status| *status > 0), message, &Signs::default(), NOW);
            let expected = (trouble, seconds.map(|seconds: u64| NOW + seconds * 1000));
            assert_eq!((failure.trouble, failure.resets_at), expected, "{message}");
        }
    }

    #[test]
    fn a_socket_has_its_status_and_reset_time_in_the_event() {
        let event = r#"{"type":"error","status":429,"error":{"type":"usage_limit_reached","resets_at":1800000005}}"#;
        let signs = Signs { event: event.into(), retryable: true, ..Signs::default() };
        let expected = Failure { trouble: UsageLimit, status: Some(429), resets_at: Some(NOW + 5000) };
        assert_eq!(Failure::classify(Some(200), "Codex error: The limit has been reached", &signs, NOW), expected);
        let lost = Signs { retryable: true, ..Signs::default() };
        assert_eq!(Failure::classify(None, "connect ECONNREFUSED: connection refused", &lost, NOW).trouble, Outage);
    }
}
