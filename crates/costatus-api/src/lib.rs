//! Wire types and CRDs of costatus.
