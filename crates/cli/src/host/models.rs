//! The models that the user's Pi can use.
