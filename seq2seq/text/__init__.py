"""What happens to text before it is tokenised and after it is translated."""
