"""What Sherpa's data is and the rules that change it. Pure: nothing here does I/O."""
