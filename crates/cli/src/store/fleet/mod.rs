//! What standing agents keep: the task ledger, attempts and receipts.
