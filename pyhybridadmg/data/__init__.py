"""Reading and checking data, and reducing it to sufficient statistics."""
