# tutti-info
